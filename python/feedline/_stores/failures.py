"""What the exceptions of the stores' libraries mean."""

import asyncio
import errno
import http
import re
import urllib.parse
from typing import NamedTuple

from feedline import errors


class StatusError(Exception):
    """An HTTP answer that is no success."""

    def __init__(self, status: int) -> None:
        self.status = status


class Failure(NamedTuple):
    """All that is kept of an exception, whose text and causes may hold credentials."""

    kind: type[errors.OpError]
    cause: str
    is_transient: bool = False


_LASTING: dict[type[Exception], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    NotADirectoryError: errors.NotFoundError,
    PermissionError: errors.PermissionDeniedError,
    FileExistsError: errors.AlreadyExistsError,
    IsADirectoryError: errors.FailedPreconditionError,
    NotImplementedError: errors.UnimplementedError,
}
# By name, so that no library need be imported.
_DENIALS = {"NoCredentialsError", "PartialCredentialsError", "DefaultCredentialsError"}
_DENIALS |= {"RefreshError", "AuthenticationException"}
_NETWORK_FAULTS = {"ClientError", "HTTPClientError", "ConnectionError", "IncompleteReadError"}
_NETWORK_FAULTS |= {"TransportError", "EOFError"}
_MISTAKES = {"SSLCertVerificationError", "InvalidURL"}


def _status_of(error: Exception) -> int | None:
    """aiohttp, gcsfs and botocore each keep it elsewhere. s3fs has botocore's as the cause."""
    status = getattr(error, "code" if type(error).__name__ == "HttpError" else "status", None)
    for each in (error, error.__cause__):
        if isinstance(response := getattr(each, "response", None), dict):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status if isinstance(status, int) and status >= 200 else None


def _of_status(status: int, detail: str) -> Failure:
    phrase = next((each.phrase for each in http.HTTPStatus if each == status), "")
    cause = f"HTTP {status} {phrase}".rstrip() + (f" ({detail})" if detail else "")
    if status in (401, 403):
        return Failure(errors.PermissionDeniedError, cause)
    if status in (404, 410):
        return Failure(errors.NotFoundError, cause)
    is_transient = status in (408, 429) or (status >= 500 and status != 501)
    return Failure(errors.UnavailableError, cause, is_transient)


def _without_secrets(text: str, url: str) -> str:
    """A library may quote a part of the URL by itself."""
    login = re.match(r"[^/]*//[^/:]*:([^/]+)@", url)
    query = url.partition("?")[2] if url.startswith("http") else ""
    for secret in filter(None, (login and login[1], query)):
        text = text.replace(secret, "***").replace(urllib.parse.unquote(secret), "***")
    return text


def describe(error: Exception, url: str) -> Failure:
    detail = _without_secrets(" ".join(str(error).split()), url)[:500]
    if isinstance(error, errors.OpError):
        return Failure(type(error), detail)
    if status := _status_of(error):
        return _of_status(status, "" if isinstance(error, StatusError) else detail)
    cause = f"{type(error).__name__}: {detail}" if detail else type(error).__name__
    names = {kind.__name__ for kind in type(error).__mro__}
    # gcsfs gives a 403 no class of its own.
    if names & _DENIALS or (isinstance(error, OSError) and detail.startswith("Forbidden")):
        return Failure(errors.PermissionDeniedError, cause)
    for built_in, kind in _LASTING.items():
        if isinstance(error, built_in):
            return Failure(kind, cause)
    if isinstance(error, OSError) and error.errno in (errno.EINVAL, errno.ENOTEMPTY, errno.ENOSPC):
        return Failure(errors.UnavailableError, cause)
    may_pass = isinstance(error, (OSError, asyncio.TimeoutError)) or bool(names & _NETWORK_FAULTS)
    return Failure(errors.UnavailableError, cause, may_pass and not names & _MISTAKES)
