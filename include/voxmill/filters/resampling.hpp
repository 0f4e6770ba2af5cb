// Changes of grid along the image's own axes.
#pragma once
