// Everything that a program needs to read, filter and write images. To write new filters, see
// graph/build.hpp.
#pragma once

#include "voxmill/core/error.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/asimage.hpp"
#include "voxmill/filters/calc.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/maths.hpp"
#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/filters/operand.hpp"
#include "voxmill/filters/registry.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/filters/threshold.hpp"
#include "voxmill/io/batch.hpp"
#include "voxmill/io/files.hpp"
#include "voxmill/io/preview.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"
#include "voxmill/runtime/settings.hpp"
#include "voxmill/runtime/stream.hpp"
