"""Keeps the credentials in URLs out of what Feedline shows."""

from feedline import _core


def hide_credentials(text: str) -> str:
    if "://" not in text:
        return text
    hidden = _core.hide_credentials(text.encode(errors="surrogatepass"))
    return hidden.decode(errors="surrogatepass")
