// Connected objects.
#pragma once
