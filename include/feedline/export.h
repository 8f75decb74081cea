#pragma once

// Marks what the shared library exports. Everything else in it is private.
#define FEEDLINE_API __attribute__((visibility("default")))
