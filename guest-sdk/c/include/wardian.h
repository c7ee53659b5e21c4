// Write a Wardian module in C. `docs/c.md` is the tutorial.
//
// Each run of a system or handler is one transaction. Keep all state in components: the host may
// discard a module's memory between any two runs, and may repeat a run.
//
// Include this header, and not its parts. All names that start with `wd_` or `WD_` are the SDK's, and one
// that also ends in `_` is not for a module's use, and may change.
#pragma once

#include "wardian/functions.h"
#include "wardian/query.h"
#include "wardian/random.h"
#include "wardian/reflect.h"
#include "wardian/types.h"
#include "wardian/world.h"
