// Derivatives, ridges and other local structure.
#pragma once
