// Changes of brightness and contrast.
#pragma once
