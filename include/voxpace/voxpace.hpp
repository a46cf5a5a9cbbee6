#pragma once

#include "voxpace/array.hpp"
#include "voxpace/context.hpp"
#include "voxpace/device.hpp"
#include "voxpace/error.hpp"
#include "voxpace/minmax.hpp"
#include "voxpace/pacer.hpp"
#include "voxpace/table.hpp"
#include "voxpace/version.hpp"
