// The bridge to ITK 5. It is all in headers: a program that includes this one links ITK, and the
// library never does.
#pragma once

#include "voxmill/itk/filter.hpp"
#include "voxmill/itk/images.hpp"
#include "voxmill/voxmill.hpp"
