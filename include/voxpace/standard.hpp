#pragma once

// Every header comes through here. A compiler goes on after #error, with dozens more, but stops at a file
// that it cannot find. MSVC gives its true standard in _MSVC_LANG.
#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#include <voxpace needs C++20: compile with -std=c++20 or later>
#endif
