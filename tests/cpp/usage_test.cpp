// The C++ interface as a user meets it, through the one public header.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "voxmill/voxmill.hpp"

namespace {

namespace fs = std::filesystem;
using namespace voxmill::literals;

class Usage : public testing::Test {
 protected:
  // A slab of bone in the last 6 of 16 columns.
  void SetUp() override {
    std::string pattern = testing::TempDir() + "/voxmill-XXXXXX";
    folder = mkdtemp(pattern.data());
    std::vector<std::int16_t> samples(4 * 8 * 16);
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = i % 16 < 10 ? 0 : 600;
    const voxmill::Array array{
        .data = samples.data(), .type = voxmill::PixelType::int16, .shape = {4, 8, 16}};
    voxmill::write(voxmill::asimage(array, {.spacing = 0.5_mm}), folder / "ct.nii.gz");
  }
  void TearDown() override { fs::remove_all(folder); }

  const voxmill::Use cpu{"cpu"};
  fs::path folder;
};

TEST_F(Usage, AScanGoesFromFileToFile) {
  auto bone = voxmill::gaussian(voxmill::read(folder / "ct.nii.gz"), {.sigma = 0.8_mm}) > 300;
  voxmill::write(bone, folder / "bones.nii.gz");

  const voxmill::Image saved = voxmill::read(folder / "bones.nii.gz");
  EXPECT_EQ(saved.shape(), (std::vector<std::int64_t>{4, 8, 16}));
  EXPECT_EQ(saved.geometry().spacing(voxmill::kX), 0.5);
  EXPECT_EQ(voxmill::to_number(voxmill::statistics(saved).sum), 4 * 8 * 6);
}

TEST_F(Usage, ABatchComputesWhatItsFilesShareOnce) {
  const auto smooth = voxmill::gaussian(voxmill::read(folder / "ct.nii.gz"), {.sigma = 1});
  const std::int64_t start = voxmill::counters().passes;
  voxmill::write(smooth, folder / "alone.nii");
  const std::int64_t alone = voxmill::counters().passes - start;

  voxmill::WriteBatch batch;
  voxmill::write(smooth, folder / "a.nii");
  voxmill::write(smooth, folder / "b.nii.gz");
  EXPECT_FALSE(fs::exists(folder / "a.nii"));
  batch.run();
  EXPECT_EQ(voxmill::counters().passes - start, 2 * alone);
  EXPECT_EQ(fs::file_size(folder / "a.nii"), fs::file_size(folder / "alone.nii"));
  EXPECT_TRUE(fs::exists(folder / "b.nii.gz"));
}

TEST_F(Usage, FaultsAreThrownWhenAStepIsBuilt) {
  EXPECT_THROW(voxmill::read(folder / "absent.nii"), voxmill::FileError);
  const auto ct = voxmill::read(folder / "ct.nii.gz");
  EXPECT_THROW(voxmill::gaussian(ct, {.sigma = -1}), voxmill::ValueError);
  EXPECT_THROW(voxmill::write(ct, folder / "ct.png"), voxmill::TypeError);
}

}  // namespace
