/* Tells the user what to do when namespaces.c is refused a step, as by AppArmor or a container. Each adds
 * hints to the failure that was just described, and returns @error. */
#pragma once

int remedy_namespaces(int error);
int remedy_fuse(int error);
int remedy_proc(int error);
