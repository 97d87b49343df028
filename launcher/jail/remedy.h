/* What to do about a machine that refuses a step of the jail. Each adds hints to the failure that was just
 * described, and returns @error. */
#pragma once

int remedy_namespaces(int error);
int remedy_fuse(int error);
int remedy_proc(int error);
