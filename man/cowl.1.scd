# NAME

cowl - run a command with its writes held back until you have reviewed them

# SYNOPSIS

*cowl run* [OPTIONS] [--] COMMAND...

*cowl*

*cowl* VERB [*-s* SESSION] [*-C* DIR] [OPTIONS] [ARGUMENTS]

# DESCRIPTION

cowl starts a command, such as a coding agent with its approvals off, in a jail. There the project and the home
look and behave as usual, but each write goes to a _session_ and is journaled with the command that made it. Secrets
are absent, and the network reaches only the hosts that you allow. Afterwards you read the changes, and apply them
as git commits, roll them back or discard them. None of this needs root.

The _project_ is the git work tree around the current folder, or else that folder. A run continues the project's
current session unless it is running or has been applied; *-s* names another. A _turn_ is an agent's prompt and all
that followed from it, or a whole run of any other command. A _point_ in a session is *start*, *turn-*N for the end of
that turn, the name of a checkpoint, or the number of a journal entry.

With no arguments, cowl shows the sessions of the project and what to do next.

# VERBS

@VERBS@

# EXAMPLES

Let an agent work, take back its second turn, and commit each of the others:

```
cowl run claude --dangerously-skip-permissions
cowl turns
cowl revert turn-2
cowl apply --per-turn
```

# EXIT STATUS

*run*, *shell* and *exec* end with the command's own status, or 128 plus the number of the signal that ended it. They use 124
for *--timeout*, 125 when cowl itself fails, 126 for a command that cannot be run and 127 for one that is not found.

The other verbs end with 0 when done, 1 on failure, 2 for wrong usage, and 3 when a conflict or a risky file needs
your decision, in which case nothing has changed.

# ENVIRONMENT

*COWL\_PAGER*, *PAGER*
	The pager; by default *less*.

*NO\_COLOR*
	Turns colour off.

*COWL\_SYNTAX*
	With the value *off*, the review screen starts no highlighter.

*COWL\_SESSION*
	Is set in the jail, to the session's name.

# FILES

_$XDG\_STATE\_HOME/cowl_, by default _~/.local/state/cowl_
	The sessions. Nothing is created in the project.

_$XDG\_CONFIG\_HOME/cowl/config.json_, by default _~/.config/cowl/config.json_
	Your settings: JSON with comments, whose keys are the long options of *cowl-run*(1).

_.cowl.json_
	The project's settings. They can only tighten the jail until you accept them with *cowl-trust*(1).

# SEE ALSO

The manual in _share/doc/cowl_, under the prefix that cowl is installed in.
