/* The inline calls, compiled once more with external linkage, for bindings. */
#define ENTREG_INLINE ENTREG_API
#include <entreg/entreg.h>
