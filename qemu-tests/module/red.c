// SPDX-License-Identifier: GPL-2.0-only
#define VISIT visit_red
#include "visitor.h"
