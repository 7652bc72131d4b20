// SPDX-License-Identifier: GPL-2.0-only
#define VISIT visit_blue
#include "visitor.h"
