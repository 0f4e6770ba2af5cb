// Images moved in the world.
#pragma once
