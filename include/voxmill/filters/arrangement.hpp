// Cropping, flipping and stacking: the same voxels in other places.
#pragma once
