/* The function whose name tells the linker which headers this library fits. See entreg/abi.h. */
#include <entreg/abi.h>

void ENTREG_ABI_(void) {}
