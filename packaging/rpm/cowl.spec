# Wraps the files that scripts/rpm has built. That script defines "staged", "cowl_version" and "bundled".

# The files are stripped and compressed already.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# The libraries that it brings are for cowl alone, and are not asked of the system.
%global __provides_exclude_from ^/usr/libexec/cowl/
%global __requires_exclude ^(%{bundled})

Name: cowl
Version: %{cowl_version}
Release: 1
Summary: Run a coding agent or any command with its writes held for review
License: MIT
Recommends: bat, ca-certificates, fuse3, git-core, less

%description
cowl runs a command in a jail, on a copy-on-write view of the project and the
home, and journals every write. Afterwards the changes can be reviewed, applied
as git commits, rolled back or discarded. It needs no root.

The licences of any libraries that this package brings are in
/usr/share/doc/cowl/libraries.

%install
cp -a '%{staged}/usr' '%{buildroot}/'

%files
/usr/bin/cowl
/usr/libexec/cowl
/usr/share/cowl
/usr/share/bash-completion/completions/cowl
/usr/share/fish/vendor_completions.d/cowl.fish
/usr/share/zsh/site-functions/_cowl
%doc /usr/share/doc/cowl
/usr/share/man/man1/*
