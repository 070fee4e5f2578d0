// SPDX-License-Identifier: GPL-2.0
/* Holds a pod's namespaces. A runtime ends it with SIGKILL. */
#include <unistd.h>

int main(void)
{
	for (;;)
		pause();
}
