# shellcheck shell=bash
# prepare_NAME fills the host's project and home. job_NAME does the work there and prints its outcome, of which
# the last line is a summary.

export GIT_{AUTHOR,COMMITTER}_NAME=Tester GIT_{AUTHOR,COMMITTER}_EMAIL=tester@example.invalid
export GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z' SOURCE_DATE_EPOCH=1577836800

# list_tree [PATTERN...]: types, modes, link counts, targets and checksums, but for what holds the time of day.
list_tree() {
	local pattern skipped=(-false)
	for pattern; do
		skipped+=(-o -name "$pattern")
	done
	find . \( "${skipped[@]}" \) -prune -o -printf '%p %y %m %n %l\n' -type f -exec cksum {} + | LC_ALL=C sort
	echo "$(find . \( "${skipped[@]}" \) -prune -o -print | wc -l) entries"
}

job_cpython() {
	local modules=(os posix shutil pathlib tempfile glob fileio file stat mmap fcntl filecmp fileinput tarfile
		largefile genericpath posixpath unicode_file unicode_file_functions dbm_dumb mailbox zipimport py_compile)
	mkdir work
	TMPDIR=$PWD/work python3 -m test --tempdir "$PWD/work" --junit-xml "$PWD/results.xml" "${modules[@]/#/test_}" >&2 ||
		true
	python3 - <<-'END'
		from collections import Counter
		from xml.etree import ElementTree
		outcomes = {case.get("name"): next((c.tag for c in case if c.tag in ("skipped", "failure", "error")), "passed")
		            for case in ElementTree.parse("results.xml").iter("testcase")}
		print(*(f"{name} {outcome}" for name, outcome in sorted(outcomes.items())), sep="\n")
		print(", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).most_common()))
	END
}

job_stress_ng() {
	local name status stressors=(access chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify fallocate fcntl
		filename flock fpunch fsize getdent hdd inotify io iomix lease link locka lockf lockofd mknod msync open
		readahead rename seek sendfile symlink sync-file touch utime xattr)
	for name in "${stressors[@]}"; do
		# Small sizes, so that two seconds get past the setting up.
		status=0
		stress-ng --verify --temp-path . --timeout 2 "--$name" 2 --{hdd,iomix,fallocate,readahead,sync-file}-bytes=16M \
			--seek-size=16M --copy-file-bytes=128M >stress.log 2>&1 || status=$?
		if grep -qi skip stress.log; then
			echo "stressor $name skipped"
		elif ((status == 0)); then
			echo "stressor $name passed"
		else
			echo "stressor $name failed: $(grep -m 1 -oE '(fail|error).*' stress.log)"
		fi
	done | tee outcomes
	grep -q passed outcomes
	echo "$(grep -c passed outcomes) of ${#stressors[@]} stressors pass"
}

prepare_fio() { head -c 64M /dev/urandom >existing; }

job_fio() {
	local engine pattern runs=0
	for engine in psync mmap libaio posixaio; do
		for pattern in write randwrite randrw; do
			fio --size=64M --bsrange=4k-128k --ioengine="$engine" --rw="$pattern" --iodepth=4 --end_fsync=1 \
				--verify=crc32c --verify_fatal=1 --verify_state_save=0 \
				--name=new --unlink=1 --name=old --filename=existing >&2
			echo "$engine $pattern verified"
			runs=$((runs + 1))
		done
	done
	echo "$runs runs verified, each on a new file and on one of the host's"
}

prepare_git() {
	git clone -q "$COWL_SOURCES" origin 2>/dev/null
	git -C origin switch -qC main
}

job_git() {
	git clone -q origin clone
	git clone -q --no-local origin packed
	local repository
	for repository in clone packed origin; do (
		cd "$repository" || exit
		git switch -qc topic main~5
		git mv LICENSE COPYING
		mkdir moved && git mv lib/base/hash.h moved
		git commit -qm 'Move things'
		git rebase -q main
		echo stashed >>COPYING && git stash -q && git stash pop -q
		git gc -q --aggressive --prune=now
		git fsck --strict --no-dangling
		git rev-parse HEAD
		git status --porcelain
	); done
	list_tree .git
}

prepare_npm() {
	cp "$COWL_NPM"/project/package*.json .
	cp -r "$COWL_NPM/cache" ~/.npm
	# cowl hides ~/.npmrc, which may hold a token.
	cp "$COWL_NPM/npmrc" settings
}

job_npm() {
	npm ci --userconfig settings >&2
	npm ci --userconfig settings >&2
	node_modules/.bin/tsc --version
	list_tree
}

prepare_pnpm() {
	cp "$COWL_NPM"/project/{package.json,pnpm-lock.yaml} .
	cp -r "$COWL_NPM/store" ~/.pnpm-store
	cp -r "$COWL_NPM/pnpm" ~/.npm-global
	cp "$COWL_NPM/npmrc" settings
}

job_pnpm() {
	NPM_CONFIG_USERCONFIG=$PWD/settings ~/.npm-global/node_modules/.bin/pnpm install --frozen-lockfile \
		--store-dir ~/.pnpm-store --package-import-method hardlink >&2
	node_modules/.bin/tsc --version
	list_tree .modules.yaml
}

job_venv() {
	python3 -m venv environment
	environment/bin/pip install -q --no-index --force-reinstall --find-links /usr/share/python-wheels setuptools
	environment/bin/python -c 'import setuptools; print(setuptools.__version__)'
	list_tree
}

prepare_cargo() {
	cargo new -q --vcs none program
	cargo new -q --vcs none --lib library
	echo 'library = { path = "../library" }' >>program/Cargo.toml
	echo 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n.rs", "40").unwrap() }' >program/build.rs
	echo 'fn main() { println!("{}", library::add(include!(concat!(env!("OUT_DIR"), "/n.rs")), 2)) }' \
		>program/src/main.rs
}

job_cargo() {
	cd program || exit
	cargo run -q --offline
	sed -i 's/, 2)/, 3)/' src/main.rs
	cargo run -q --offline
	cargo build -q --offline --release
	# With nothing changed, the times of the files must say so.
	cargo build --offline -v 2>&1 | grep -c Fresh
	cksum target/release/program
	find . -name incremental -prune -o -printf '%p %y %m %n\n' | sort
	echo 'debug, incremental and release builds'
}

prepare_rsync() {
	cp -a /usr/include source
	ln source/stdio.h source/twin.h
	truncate -s 50M source/sparse
	mkfifo source/fifo
	touch -d 2020-01-01 source source/{sparse,fifo}
}

job_rsync() {
	rsync -aHS source/ copy
	rm -r source/linux
	echo '/* changed */' >>source/stdlib.h
	touch -d 2021-01-01 source source/stdlib.h
	rsync -aHS --delete --itemize-changes source/ copy | sort
	rsync -aHc --dry-run --itemize-changes source/ copy
	find copy -printf '%p %T@\n' | sort
	list_tree
}

prepare_autotools() { git clone -q "$COWL_SOURCES" . 2>/dev/null; }

job_autotools() {
	{ autoreconf -i && ./configure CFLAGS=-O0 && make -j2 && make install DESTDIR="$PWD/staged"; } >&2
	staged/usr/local/bin/cowl --version
	list_tree .git config.log autom4te.cache
}
