#include "lib/session/detached_runs.h"

#include "lib/base/io.h"

bool session_has_detached_run(const struct session *session)
{
	auto_strings struct strings names = { 0 };

	list_folder(session->dir_fd, DETACHED_FOLDER, &names);
	strings_foreach(name, &names)
		if (has_suffix(*name, DETACHED_SOCKET))
			return true;
	return false;
}
