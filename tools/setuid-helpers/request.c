// SPDX-License-Identifier: GPL-2.0
/* Turns the caller's words into numbers, in a process that has no privilege to lose. */
#include "request.h"

#include <sys/wait.h>
#include <unistd.h>

#include "helper.h"

static bool request_parse(struct request *request, int argc, char **argv)
{
	if (argc < 2 || argc - 2 > HOST_PCI_MAX_FUNCTIONS ||
	    !parse_count(argv[1], UINT32_MAX, &request->pages))
		return false;
	request->device_count = argc - 2;
	for (unsigned int i = 0; i < request->device_count; i++) {
		if (!pci_parse_address(argv[2 + i], &request->addresses[i]))
			return false;
	}
	return true;
}

static bool request_is_sound(const struct request *request)
{
	if (!request->pages || request->pages > HELPER_MAX_PAGES || !request->device_count ||
	    request->device_count > HOST_PCI_MAX_FUNCTIONS)
		return false;
	for (unsigned int i = 0; i < request->device_count; i++) {
		if (request->addresses[i] >> 48)
			return false;
		for (unsigned int j = 0; j < i; j++) {
			if (request->addresses[i] == request->addresses[j])
				return false;
		}
	}
	return true;
}

void request_read(struct request *request, int argc, char **argv)
{
	int ends[2];
	ssize_t size;
	pid_t parser;

	*request = (struct request){ 0 };
	if (pipe(ends) || (parser = fork()) < 0)
		refuse("cannot start a process to read the request: %m");
	if (!parser) {
		drop_privilege();
		_exit(!request_parse(request, argc, argv) ||
		      write(ends[1], request, sizeof(*request)) < 0);
	}
	close(ends[1]);
	size = read(ends[0], request, sizeof(*request));
	close(ends[0]);
	waitpid(parser, NULL, 0);
	if (size != sizeof(*request) || !request_is_sound(request))
		refuse("rkt-io-userpci expects 1 to %llu pages, and then 1 to %d different PCI addresses",
		       HELPER_MAX_PAGES, HOST_PCI_MAX_FUNCTIONS);
}
