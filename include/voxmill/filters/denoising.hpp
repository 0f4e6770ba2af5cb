// Smoothing that keeps edges.
#pragma once
