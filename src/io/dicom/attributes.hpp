// The attributes that are read. All others are passed over, so names and identities never leave the
// file.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace voxmill::io::dicom {

enum class Kind : std::uint8_t {
  text,
  /// Numbers as text, with backslashes between them.
  decimals,
  uint16,
  uint32,
  float64,
  /// A sequence whose attributes count as those of the data set that holds it.
  group,
  /// A sequence whose items stay apart.
  list
};

struct Attribute {
  std::uint32_t tag;
  Kind kind;
  std::string_view keyword;
};

/// Sorted by tag.
inline constexpr auto kAttributes = std::to_array<Attribute>({
    {0x0002'0002, Kind::text, "MediaStorageSOPClassUID"},
    {0x0002'0010, Kind::text, "TransferSyntaxUID"},
    {0x0008'0008, Kind::text, "ImageType"},
    {0x0008'0016, Kind::text, "SOPClassUID"},
    {0x0008'0018, Kind::text, "SOPInstanceUID"},
    {0x0008'0022, Kind::text, "AcquisitionDate"},
    {0x0008'002a, Kind::text, "AcquisitionDateTime"},
    {0x0008'0032, Kind::text, "AcquisitionTime"},
    {0x0008'0060, Kind::text, "Modality"},
    {0x0008'103e, Kind::text, "SeriesDescription"},
    {0x0008'9007, Kind::text, "FrameType"},
    {0x0018'0050, Kind::decimals, "SliceThickness"},
    {0x0018'0081, Kind::decimals, "EchoTime"},
    {0x0018'0086, Kind::decimals, "EchoNumbers"},
    {0x0018'0088, Kind::decimals, "SpacingBetweenSlices"},
    {0x0018'1060, Kind::decimals, "TriggerTime"},
    {0x0018'1063, Kind::decimals, "FrameTime"},
    {0x0018'1065, Kind::decimals, "FrameTimeVector"},
    {0x0018'1164, Kind::decimals, "ImagerPixelSpacing"},
    {0x0018'2005, Kind::decimals, "SliceLocationVector"},
    {0x0018'2010, Kind::decimals, "NominalScannedPixelSpacing"},
    {0x0018'6011, Kind::list, "SequenceOfUltrasoundRegions"},
    {0x0018'6024, Kind::uint16, "PhysicalUnitsXDirection"},
    {0x0018'6026, Kind::uint16, "PhysicalUnitsYDirection"},
    {0x0018'602c, Kind::float64, "PhysicalDeltaX"},
    {0x0018'602e, Kind::float64, "PhysicalDeltaY"},
    {0x0018'9074, Kind::text, "FrameAcquisitionDateTime"},
    {0x0018'9082, Kind::float64, "EffectiveEchoTime"},
    {0x0018'9114, Kind::group, "MREchoSequence"},
    {0x0018'9118, Kind::group, "CardiacSynchronizationSequence"},
    {0x0018'9226, Kind::group, "MRImageFrameTypeSequence"},
    {0x0018'9329, Kind::group, "CTImageFrameTypeSequence"},
    {0x0018'9417, Kind::group, "FramePixelDataPropertiesSequence"},
    {0x0020'000e, Kind::text, "SeriesInstanceUID"},
    {0x0020'0011, Kind::decimals, "SeriesNumber"},
    {0x0020'0012, Kind::decimals, "AcquisitionNumber"},
    {0x0020'0013, Kind::decimals, "InstanceNumber"},
    {0x0020'0032, Kind::decimals, "ImagePositionPatient"},
    {0x0020'0037, Kind::decimals, "ImageOrientationPatient"},
    {0x0020'0100, Kind::decimals, "TemporalPositionIdentifier"},
    {0x0020'9111, Kind::group, "FrameContentSequence"},
    {0x0020'9113, Kind::group, "PlanePositionSequence"},
    {0x0020'9116, Kind::group, "PlaneOrientationSequence"},
    {0x0020'9128, Kind::uint32, "TemporalPositionIndex"},
    {0x0020'9153, Kind::float64, "NominalCardiacTriggerDelayTime"},
    {0x0020'9157, Kind::uint32, "DimensionIndexValues"},
    {0x0020'9301, Kind::float64, "ImagePositionVolume"},
    {0x0020'9302, Kind::float64, "ImageOrientationVolume"},
    {0x0020'930e, Kind::group, "PlanePositionVolumeSequence"},
    {0x0020'930f, Kind::group, "PlaneOrientationVolumeSequence"},
    {0x0028'0002, Kind::uint16, "SamplesPerPixel"},
    {0x0028'0004, Kind::text, "PhotometricInterpretation"},
    {0x0028'0006, Kind::uint16, "PlanarConfiguration"},
    {0x0028'0008, Kind::decimals, "NumberOfFrames"},
    {0x0028'0010, Kind::uint16, "Rows"},
    {0x0028'0011, Kind::uint16, "Columns"},
    {0x0028'0030, Kind::decimals, "PixelSpacing"},
    {0x0028'0100, Kind::uint16, "BitsAllocated"},
    {0x0028'0101, Kind::uint16, "BitsStored"},
    {0x0028'0102, Kind::uint16, "HighBit"},
    {0x0028'0103, Kind::uint16, "PixelRepresentation"},
    {0x0028'1052, Kind::decimals, "RescaleIntercept"},
    {0x0028'1053, Kind::decimals, "RescaleSlope"},
    {0x0028'1101, Kind::uint16, "RedPaletteColorLookupTableDescriptor"},
    {0x0028'1201, Kind::uint16, "RedPaletteColorLookupTableData"},
    {0x0028'1202, Kind::uint16, "GreenPaletteColorLookupTableData"},
    {0x0028'1203, Kind::uint16, "BluePaletteColorLookupTableData"},
    {0x0028'1221, Kind::uint16, "SegmentedRedPaletteColorLookupTableData"},
    {0x0028'1222, Kind::uint16, "SegmentedGreenPaletteColorLookupTableData"},
    {0x0028'1223, Kind::uint16, "SegmentedBluePaletteColorLookupTableData"},
    {0x0028'3000, Kind::group, "ModalityLUTSequence"},
    {0x0028'3002, Kind::uint16, "LUTDescriptor"},
    {0x0028'3006, Kind::uint16, "LUTData"},
    {0x0028'9110, Kind::group, "PixelMeasuresSequence"},
    {0x0028'9145, Kind::group, "PixelValueTransformationSequence"},
    {0x0029'1010, Kind::text, "CSAImageHeaderInfo"},
    {0x0048'0006, Kind::uint32, "TotalPixelMatrixColumns"},
    {0x0054'0022, Kind::group, "DetectorInformationSequence"},
    {0x0054'0070, Kind::uint16, "TimeSlotVector"},
    {0x0054'0080, Kind::uint16, "SliceVector"},
    {0x0054'0100, Kind::uint16, "TimeSliceVector"},
    {0x0054'1300, Kind::decimals, "FrameReferenceTime"},
    {0x0062'0001, Kind::text, "SegmentationType"},
    {0x0062'000a, Kind::group, "SegmentIdentificationSequence"},
    {0x0062'000b, Kind::uint16, "ReferencedSegmentNumber"},
    {0x3002'0011, Kind::decimals, "ImagePlanePixelSpacing"},
    {0x3004'000c, Kind::decimals, "GridFrameOffsetVector"},
    {0x3004'000e, Kind::decimals, "DoseGridScaling"},
    {0x5200'9229, Kind::list, "SharedFunctionalGroupsSequence"},
    {0x5200'9230, Kind::list, "PerFrameFunctionalGroupsSequence"},
});

/// An attribute by its keyword. One that is not listed does not compile.
/// It has no base class, with which clang 14 cannot compile a `consteval` constructor.
struct Key {
  consteval Key(const char* name) : keyword(name) {
    for (const Attribute& attribute : kAttributes) {
      if (attribute.keyword != keyword) continue;
      tag = attribute.tag;
      kind = attribute.kind;
    }
    if (tag == 0) throw std::logic_error(name);
  }
  operator Attribute() const { return {tag, kind, keyword}; }

  std::uint32_t tag = 0;
  Kind kind{};
  std::string_view keyword;
};

}  // namespace voxmill::io::dicom
