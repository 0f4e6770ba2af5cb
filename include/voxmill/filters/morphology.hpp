// Grey and binary morphology.
#pragma once
