#pragma once

// The file formats. They are a library of their own: link voxpace::io.

#include "voxpace/io/filterbank.hpp"
#include "voxpace/io/flo.hpp"
#include "voxpace/io/image.hpp"
