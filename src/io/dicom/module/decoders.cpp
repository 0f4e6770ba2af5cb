// GDCM is told exactly what the stream's own header says, since it asserts where the two differ.
#include "io/dicom/module/decoders.hpp"

#include <gdcmJPEGLSCodec.h>
#include <gdcmSequenceOfFragments.h>
#include <gdcmTrace.h>

#include <cstring>
#include <mutex>

namespace voxmill::io::dicom {
namespace {

bool decode_jpeg_ls(const Stream& stream, std::span<std::byte> pixels) {
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    gdcm::Trace::DebugOff();
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
  });
  gdcm::JPEGLSCodec codec;
  using Colours = gdcm::PhotometricInterpretation;
  codec.SetNumberOfDimensions(2);
  codec.SetDimensions(
      {static_cast<unsigned>(stream.columns), static_cast<unsigned>(stream.rows), 1});
  codec.SetPhotometricInterpretation(stream.samples == 1 ? Colours::MONOCHROME2 : Colours::RGB);
  codec.SetPixelFormat(gdcm::PixelFormat(stream.samples, 8 * size_of(stream.type), stream.precision,
                                         stream.precision - 1));
  // GDCM would read a byte past an odd length.
  std::string even(stream.bytes);
  even.resize((even.size() + 1) / 2 * 2);
  gdcm::Fragment fragment;
  fragment.SetByteValue(even.data(), static_cast<std::uint32_t>(even.size()));
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> fragments = new gdcm::SequenceOfFragments;
  fragments->AddFragment(fragment);
  gdcm::DataElement coded;
  coded.SetValue(*fragments);
  gdcm::DataElement decoded;
  try {
    if (!codec.Decode(coded, decoded)) return false;
  } catch (const gdcm::Exception&) {
    return false;
  }
  const gdcm::ByteValue* bytes = decoded.GetByteValue();
  if (bytes == nullptr || bytes->GetLength() / 2 != (pixels.size() + 1) / 2) return false;
  std::memcpy(pixels.data(), bytes->GetPointer(), pixels.size());
  return true;
}

}  // namespace

extern "C" const Decoders voxmill_module{decode_jpeg_12, decode_lossless_jpeg, decode_jpeg_ls};

}  // namespace voxmill::io::dicom
