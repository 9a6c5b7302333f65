#pragma once

extern "C" int shape_value();
