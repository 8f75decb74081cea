"""Talks to each kind of store. All of it runs on the service's event loop.

fsspec gives a range only whole, and without the version that it came from. So for HTTP, S3 and
GCS a body is read here, over the session and the credentials of fsspec's own file system.
"""

import asyncio
import email.utils
import inspect
import re
from typing import Any

from feedline import _core, errors
from feedline._extras import install_command
from feedline._stores.failures import StatusError

# What the file systems call the fields that change with an object's content.
_VERSION_FIELDS = ("generation", "ETag", "etag", "md5Hash", "sha", "blob_id")
_TIME_FIELDS = ("mtime", "LastModified", "last_modified", "modify", "created")
_CONTENT_RANGE = re.compile(r"bytes (?:(\d+)--?\d+|\*)/(\d+)")
_CHUNK_BYTES = 1 << 20
_MOST_CONNECTIONS = 128


class Driver:
    """For any file system of fsspec."""

    has_folders = True  # Whether one can be empty.

    async def call(self, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
        """Calls a method that takes the path first, or last for `put_file`."""

        if re.search(r"::(?![\w+.-]+://)", url):
            raise errors.InvalidArgumentError("fsspec takes '::' for a chain of file systems")

        def blocking() -> Any:
            import fsspec

            # fsspec keeps an instance for each thread, since many cannot be shared.
            system, path = fsspec.core.url_to_fs(url)
            system.invalidate_cache()
            return getattr(system, method)(*_in_order(method, path, args), **kwargs)

        return await asyncio.to_thread(blocking)

    async def info(self, url: str) -> dict[str, Any]:
        found: dict[str, Any] = await self.call("info", url)
        return found

    async def entries(self, url: str) -> dict[str, bool]:
        """The names in a folder, from all pages, and whether each is a folder."""
        own = (await self.call("_strip_protocol", url)).strip("/")
        found: dict[str, bool] = {}
        for entry in await self.call("ls", url, detail=True):
            if (path := entry["name"].strip("/")) != own:
                name = path.rpartition("/")[2]
                found[name] = found.get(name, False) or entry["type"] == "directory"
        return found

    async def read(self, request: _core.Request, url: str) -> None:
        """The version is asked for after the bytes, so a change cannot pass unseen."""
        start, end = request.offset, request.offset + request.size
        before = None
        if not request.is_pinned:
            before = await self._version(url)
            end = min(end, before[0])
        data = await self.call("cat_file", url, start=start, end=end) if start < end else b""
        after = await self._version(url)
        if before not in (None, after):
            raise ConnectionError("it changed while it was opened")
        request.begin(*after, start)
        request.receive(bytes(data))

    async def _version(self, url: str) -> tuple[int, str]:
        info = await self.info(url)
        if info["type"] == "directory":
            raise errors.FailedPreconditionError("it is a folder")
        fields = (info.get(name) for name in (*_VERSION_FIELDS, *_TIME_FIELDS))
        return int(info["size"]), " ".join(str(field) for field in fields if field)


def _in_order(method: str, path: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*args, path) if method == "put_file" else (path, *args)


class _AsyncDriver(Driver):
    has_folders = False

    def __init__(self, system: Any) -> None:
        self._system = system

    async def call(self, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
        function = getattr(self._system, "_" + method.removeprefix("_"))
        result = function(*_in_order(method, url, args), **kwargs)
        return await result if inspect.isawaitable(result) else result


def _range_header(request: _core.Request) -> str:
    return f"bytes={request.offset}-{request.offset + request.size - 1}"


async def _pass_on(body: Any, request: _core.Request) -> None:
    """`body` is an aiohttp stream. What has come before a fault counts."""
    while chunk := await body.readany():
        request.receive(chunk)
        if not request.is_wanted:
            return


async def _pass_on_answer(response: Any, tag: str, request: _core.Request) -> None:
    stated = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if response.status == 416:  # The object is empty, or has shrunk.
        request.begin(int(stated[2]) if stated else 0, tag, request.offset)
    elif response.status == 206 and stated and stated[1]:
        request.begin(int(stated[2]), tag, int(stated[1]))
        await _pass_on(response.content, request)
    elif response.status == 206:
        raise errors.UnimplementedError("the server does not give the object's size")
    elif response.status != 200:
        raise StatusError(response.status)
    elif response.content_length is not None:
        request.begin(response.content_length, tag, 0)
        await _pass_on(response.content, request)
    elif "chunked" not in response.headers.get("Transfer-Encoding", "").lower():
        raise errors.UnimplementedError(
            "the server gives no length, so a cut would pass for the end"
        )
    else:
        whole = await response.read()
        request.begin(len(whole), tag, 0)
        request.receive(whole)


def _raw_body() -> dict[str, Any]:
    """Options for aiohttp. The engine keeps the time, and inflates."""
    import aiohttp

    timeout = aiohttp.ClientTimeout()
    return {"timeout": timeout, "auto_decompress": False, "read_bufsize": _CHUNK_BYTES}


class _Http(_AsyncDriver):
    async def _get(self, url: str, wanted: str) -> Any:
        system = self._system
        headers = {**system.kwargs.get("headers", {}), "Accept-Encoding": "identity"}
        options = _raw_body() | system.kwargs | {"headers": headers | {"Range": wanted}}
        # A signature covers the query as it is written.
        is_verbatim = system.encoded or ("?" in url and url.isascii() and " " not in url)
        address = type(system.encode_url(url))(url, encoded=is_verbatim)
        return await (await system.set_session()).get(address, **options)

    async def read(self, request: _core.Request, url: str) -> None:
        async with await self._get(url, _range_header(request)) as response:
            tag = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            await _pass_on_answer(response, ascii(tag) if tag else "", request)

    async def info(self, url: str) -> dict[str, Any]:
        """fsspec's own takes every failure for absence. A signed URL may allow only GET."""
        async with await self._get(url, "bytes=0-0") as response:
            if response.status not in (200, 206, 416):
                raise StatusError(response.status)
            if response.url.path.endswith("/"):
                return {"type": "directory", "size": 0}
            if response.status != 200:
                stated = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
                size = int(stated[2]) if stated else 0
            elif (size := response.content_length) is None:
                size = len(await response.read())
            modified = email.utils.parsedate_tz(response.headers.get("Last-Modified", ""))
            return {
                "type": "file",
                "size": size,
                "mtime": modified and email.utils.mktime_tz(modified),
            }

    async def entries(self, url: str) -> dict[str, bool]:
        """The links of an index page that lead one level down."""
        top = url.rstrip("/") + "/"
        links = (entry["name"].removeprefix(top) for entry in await self.call("ls", top, True))
        below = (re.fullmatch(r"(?:\./)?([^/?#:]+)(/?)", link) for link in links)
        return {found[1]: bool(found[2]) for found in below if found and found[1].strip(".")}

    async def call(self, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
        if method != "ls":
            raise errors.UnimplementedError("HTTP is only read")
        return await super().call(method, url, *args, **kwargs)


class _S3(_AsyncDriver):
    async def read(self, request: _core.Request, url: str) -> None:
        bucket, key, version = self._system.split_path(url)
        which = {"Bucket": bucket, "Key": key} | ({"VersionId": version} if version else {})
        if not key:
            raise errors.FailedPreconditionError("it is a bucket")
        try:
            answer = await self._system._call_s3(
                "get_object", Range=_range_header(request), **which
            )
        except OSError as error:
            if (
                getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
                != "InvalidRange"
            ):
                raise
            head = await self._system._call_s3("head_object", **which)
            request.begin(head["ContentLength"], head.get("ETag", ""), request.offset)
            return
        try:
            stated = _CONTENT_RANGE.fullmatch(answer.get("ContentRange", ""))
            size, start = (stated[2], stated[1] or 0) if stated else (answer["ContentLength"], 0)
            request.begin(int(size), answer.get("ETag", ""), int(start))
            while chunk := await answer["Body"].read(_CHUNK_BYTES):
                request.receive(chunk)
        finally:
            answer["Body"].close()


class _Gcs(_AsyncDriver):
    _names_generations = True  # Emulators may not.

    async def read(self, request: _core.Request, url: str) -> None:
        system = self._system
        if self._names_generations:
            session = await system._set_session()
            # Accepting gzip keeps the store from inflating an object, which would void ranges.
            wanted = {"Range": _range_header(request), "Accept-Encoding": "gzip"}
            headers = await asyncio.to_thread(system._get_headers, wanted)  # It may renew a token.
            async with session.get(
                system.url(url), headers=headers, params=system._get_params({}), **_raw_body()
            ) as response:
                generation = response.headers.get("x-goog-generation")
                if generation or response.status not in (200, 206, 416):
                    await _pass_on_answer(response, generation or "", request)
                    return
                self._names_generations = response.status == 416
        await super().read(request, url)

    async def _version(self, url: str) -> tuple[int, str]:
        info = await self._system._get_object(url)
        # Only the generation is in every answer of the real store.
        fields = ["generation"] if self._names_generations else ["generation", "md5Hash"]
        return int(info["size"]), " ".join(str(info.get(field, "")) for field in fields)


_KINDS: dict[str, tuple[type[_AsyncDriver], str]] = {
    **dict.fromkeys(("http", "https"), (_Http, "http")),
    **dict.fromkeys(("s3", "s3a"), (_S3, "s3")),
    **dict.fromkeys(("gs", "gcs"), (_Gcs, "gcs")),
}


def _missing(scheme: str, error: ImportError) -> errors.OpError:
    extra = _KINDS[scheme][1] if scheme in _KINDS else "fsspec"
    if scheme in _KINDS or error.name == "fsspec":
        advice = install_command(extra)
        return errors.UnavailableError(f"{scheme}:// needs a package that is missing: {advice}")
    return errors.UnavailableError(f"{scheme}:// needs a package that is missing: {error}")


def make_driver(scheme: str, loop: asyncio.AbstractEventLoop) -> Driver:
    """It may block, to import a library or to find credentials."""
    try:
        import fsspec

        if scheme not in fsspec.available_protocols() and scheme not in fsspec.registry:
            raise errors.UnimplementedError(f"fsspec knows no scheme {scheme!r}")
        system = fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        raise _missing(scheme, error) from None
    if scheme not in _KINDS:
        return Driver()
    kind = _KINDS[scheme][0]
    options: dict[str, Any] = {"use_listings_cache": False}
    if kind is _S3:
        # The engine repeats what fails, and sends more at once than botocore's 10.
        ours = {"max_pool_connections": _MOST_CONNECTIONS, "retries": {"total_max_attempts": 1}}
        theirs = fsspec.config.apply_config(system, {}).get("config_kwargs") or {}
        options["config_kwargs"] = ours | theirs
    made = system(asynchronous=True, loop=loop, skip_instance_cache=True, **options)
    if kind is _S3:
        made.retries = 1
    # gcsfs would close its session at exit, from another thread and before the last uploads.
    made.close_session = lambda *_: None
    return kind(made)
