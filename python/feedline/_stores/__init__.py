"""URLs, through fsspec. Nothing here is imported until one is used, but for `settings`."""
