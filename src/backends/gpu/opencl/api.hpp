// The OpenCL calls that Voxmill makes, through a loader that is opened at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "core/os.hpp"

namespace voxmill::gpu::opencl {

#define VOXMILL_OPENCL_CALLS(F) \
  F(clGetPlatformIDs)           \
  F(clGetDeviceIDs)             \
  F(clGetDeviceInfo)            \
  F(clCreateContext)            \
  F(clCreateCommandQueue)       \
  F(clCreateBuffer)             \
  F(clReleaseMemObject)         \
  F(clCreateProgramWithSource)  \
  F(clCreateProgramWithBinary)  \
  F(clBuildProgram)             \
  F(clGetProgramInfo)           \
  F(clGetProgramBuildInfo)      \
  F(clReleaseProgram)           \
  F(clCreateKernel)             \
  F(clSetKernelArg)             \
  F(clEnqueueNDRangeKernel)     \
  F(clEnqueueReadBuffer)        \
  F(clEnqueueWriteBuffer)       \
  F(clEnqueueFillBuffer)        \
  F(clEnqueueMapBuffer)         \
  F(clWaitForEvents)            \
  F(clReleaseEvent)             \
  F(clFlush)                    \
  F(clFinish)

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define VOXMILL_DECLARE(name) decltype(&::name) name = nullptr;
  VOXMILL_OPENCL_CALLS(VOXMILL_DECLARE)
#undef VOXMILL_DECLARE

  Api() {
    const os::Library library({"libOpenCL.so.1"});
#define VOXMILL_BIND(name) library.bind(name, #name);
    VOXMILL_OPENCL_CALLS(VOXMILL_BIND)
#undef VOXMILL_BIND
  }
};

}  // namespace voxmill::gpu::opencl
