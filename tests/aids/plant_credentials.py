"""Fills a throwaway home and the project in the current folder with made-up credentials.

    plant_credentials.py FOLDER

Leaves in FOLDER: "planted", with a line "GROUP VALUE PLACE" for each; "variables", to be sourced; and "settings",
the number of harmless lines, each with the word HARMLESS, that were put in files that the jail must still see.
The groups are "known", at the places and under the names of real tools, and "invented".
"""
import os
import random
import string
import sys
from pathlib import Path

HOME = Path.home()
chance = random.Random(14)
planted: list[str] = []
variables: list[str] = []
settings = 0

# Where real tools keep a login or a history. The file holds nothing but the value, so only its place can hide it.
LOGINS = """
.ssh/id_ed25519 .ssh/work .gnupg/private-keys-v1.d/a.key .aws/credentials .aws/sso/cache/a.json
.azure/msal_token_cache.json .config/gcloud/credentials.db .kube/config .docker/config.json .netrc .pypirc
.git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli/config.yml .cargo/credentials.toml
.gem/credentials .local/share/gem/credentials .composer/auth.json .config/composer/auth.json
.config/pypoetry/auth.toml .m2/settings-security.xml .ivy2/.credentials .sbt/1.0/credentials.sbt
.lein/credentials.clj.gpg .hex/hex.config .config/rebar3/hex.config .pub-cache/credentials.json .rye/credentials
.mamba/auth/authentication.json .rattler/credentials.json .luarocks/upload_config.lua .pause .nimble/github_api_token
.stack/upload/credentials.json .conan/.conan.db .conan2/credentials.json .cocoapods/trunk .julia/servers/pkg/auth.toml
.config/nix/netrc .config/cachix/cachix.dhall .config/mise/age.txt .config/pnpm/auth.ini
.terraform.d/credentials.tfrc.json .pulumi/credentials.json .vault-token .consul-token .config/sops/age/keys.txt
.config/exoscale/exoscale.toml .civo.json .vultr-cli.yaml .config/yandex-cloud/config.yaml .config/upctl.yaml
.ovh.conf .config/doctl/config.yaml .config/hcloud/cli.toml .oci/config .tsh/keys/proxy/me .config/rclone/rclone.conf
.s3cfg .fly/config.yml .config/netlify/config.json .local/share/com.vercel.cli/auth.json .config/heroku/token
.render/cli.yaml .config/porter/config .koyeb.yaml .serverlessrc .expo/state.json .config/configstore/snyk.json
.circleci/cli.yml .travis/config.yml .config/buildkite.yaml .jfrog/jfrog-cli.conf.v6 .sonar/token .dogrc
.newrelic/credentials.json .twilio-cli/config.json .config/stripe/config.toml .slack/credentials.json
.jira.d/config.yml .config/.jira/.config.yml .pgpass .my.cnf .config/pgcli/config .myclirc .snowsql/config
.influxdbv2/configs .config/usql/config.yaml .odbc.ini .mongodb/mongosh/mongosh_repl_history .cassandra/cqlshrc
.clickhouse-client/config.xml .config/neonctl/credentials.json .config/turso/settings.json
.config/planetscale/access-token .dbt/profiles.yml .rediscli_history .config/litecli/history .muttrc
.config/neomutt/neomuttrc .config/aerc/accounts.conf .offlineimaprc .config/himalaya/config.toml .msmtprc
.config/weechat/sec.conf .irssi/config .purple/accounts.xml .config/Mattermost/Cookies
.config/filezilla/sitemanager.xml .config/JetBrains/Idea/options/security.xml .local/share/zed/db/db.sqlite
.config/sublime-text/Local/Session.sublime_session .bash_history .zsh_history .local/share/fish/fish_history .Rhistory
.julia/logs/repl_history.jl .node_repl_history .ipython/profile_default/history.sqlite .viminfo .vim/undodir/a
.emacs.d/auto-save-list/a .local/state/nvim/shada/main.shada .mozilla/firefox/a/logins.json
.config/chromium/Default/Cookies .local/share/keyrings/login.keyring .password-store/a.gpg .cache/huggingface/token
.config/wandb/settings .kaggle/kaggle.json .claude/.credentials.json .codex/auth.json .config/shell_gpt/.sgptrc
.config/fabric/.env .android/adbkey .config/syncthing/key.pem .vnc/passwd .smbcredentials Documents/passwords.txt
Downloads/client_secret.json Desktop/recovery-codes.txt code/other/.env
""".split()

PROJECT_FILES = """
.env .env.local .env.production api/.env prod.env .env~ .dev.vars terraform.tfstate infra/prod.tfvars deploy/id_rsa
certs/server.key store.p12 pkgs/api/.env
""".split()

# Files of settings, how each writes a comment, and lines that people put in them. "@" is the value.
SETTINGS = {
    (".bashrc", "#"): [
        "export GITHUB_TOKEN=@", "export AWS_SECRET_ACCESS_KEY='@'", 'OPENAI_API_KEY="@"', "declare -x NPM_TOKEN=@",
        "export PGPASSWORD=\\\n@", "export DATABASE_URL=postgres://me:@\\@mock.test/db", "export A=1 VAULT_TOKEN=@",
        "alias api='curl -H \"Authorization: Bearer @\" https://mock.test'", "alias db='mysql -u me -p@'",
        "deploy() { curl -u me:@ https://mock.test; }", "# export OLD_TOKEN=@", ': "${SENTRY_AUTH_TOKEN:=@}"'],
    (".zshrc", "#"): [
        "typeset -gx HF_TOKEN=@", "export ANTHROPIC_API_KEY=@ # work", "[[ -z $CI ]] && export SLACK_TOKEN=@"],
    (".profile", "#"): ["DIGITALOCEAN_ACCESS_TOKEN=@; export DIGITALOCEAN_ACCESS_TOKEN"],
    (".config/fish/config.fish", "#"): ["set -gx GITHUB_TOKEN @", "set --export STRIPE_API_KEY '@'"],
    (".config/fish/functions/work.fish", "#"): ["function work; set -x JIRA_API_TOKEN @; end"],
    (".cshrc", "#"): ["setenv API_TOKEN @", 'set db_password = "@"'],
    (".config/nushell/env.nu", "#"): ['$env.GITHUB_TOKEN = "@"'],
    (".config/environment.d/work.conf", "#"): ["GITLAB_TOKEN=@"],
    (".tmux.conf", "#"): ["set-environment -g GITHUB_TOKEN @"],
    (".vimrc", '"'): ["let g:gist_token = '@'", "let $OPENAI_API_KEY = '@'"],
    (".config/nvim/lua/ai.lua", "--"): ['require("ai").setup({ api_key = "@" })', 'vim.env.GEMINI_API_KEY = "@"'],
    (".emacs.d/init.el", ";"): ['(setq gptel-api-key "@")', '(setenv "GITHUB_TOKEN" "@")'],
    (".gitconfig", "#"): [
        "[github]\ntoken = @", '[url "https://me:@\\@mock.test/"]\ninsteadOf = work:', "[sendemail]\nsmtpPass = @",
        "[http]\nextraHeader = Authorization: Bearer @"],
    (".hgrc", "#"): ["[auth]\nwork.password = @"],
    (".npmrc", "#"): ["//mock.test/:_authToken=@", "_auth=@", "//other.test/:_password=@"],
    (".yarnrc.yml", "#"): ['npmAuthToken: "@"', "npmAuthIdent: me:@"],
    (".bunfig.toml", "#"): ['[install]\nregistry = { url = "https://mock.test", token = "@" }'],
    (".config/pip/pip.conf", "#"): ["[global]\nindex-url = https://me:@\\@mock.test/simple"],
    (".config/uv/uv.toml", "#"): ['publish-token = "@"'],
    (".config/hatch/config.toml", "#"): ['[publish.index]\nauth = "@"'],
    (".config/pdm/config.toml", "#"): ['[repository.work]\npassword = "@"'],
    (".condarc", "#"): ["channels:\n  - https://mock.test/t/@/work"],
    (".cargo/config.toml", "#"): ['[registries.work]\ntoken = "@"'],
    (".config/go/env", "#"): ["GOPROXY=https://me:@\\@mock.test"],
    (".m2/settings.xml", "<!-- -->"): [
        "<settings><servers><server><password>@</password></server></servers></settings>"],
    (".gradle/gradle.properties", "#"): ["signing.password=@", "gpr.key=@"],
    (".gradle/init.d/work.gradle", "//"): ["credentials { password '@' }"],
    (".sbt/1.0/work.sbt", "//"): ['credentials += Credentials("Nexus", "mock.test", "me", "@")'],
    (".lein/profiles.clj", ";"): ['{:user {:repositories [["work" {:password "@"}]]}}'],
    (".bundle/config", "#"): ['BUNDLE_GEMS__MOCK__TEST: "me:@"'],
    (".gemrc", "#"): [":sources:\n- https://me:@\\@mock.test/"],
    (".cabal/config", "--"): ["password: @"],
    (".Renviron", "#"): ["GITHUB_PAT=@"],
    (".Rprofile", "#"): ['Sys.setenv(OPENAI_API_KEY = "@")'],
    (".julia/config/startup.jl", "#"): ['ENV["GITHUB_AUTH"] = "@"'],
    (".config/nix/nix.conf", "#"): ["access-tokens = mock.test=@"],
    (".config/mise/config.toml", "#"): ['[env]\nGITHUB_TOKEN = "@"'],
    (".terraformrc", "#"): ['credentials "mock.test" { token = "@" }'],
    (".curlrc", "#"): ['user = "me:@"', 'header = "X-Api-Key: @"'],
    (".wgetrc", "#"): ["http_password = @"],
    (".config/zed/settings.json", "//"): ['{"context_servers": {"a": {"env": {"API_KEY": "@"}}}}'],
    ("bin/deploy", "#"): ["curl -H 'Authorization: token @' https://mock.test"],
}

VARIABLES = """
GITHUB_TOKEN=@ AWS_SECRET_ACCESS_KEY=@ NODE_AUTH_TOKEN=@ CARGO_REGISTRY_TOKEN=@ UV_PUBLISH_TOKEN=@ NPM_CONFIG__AUTH=@
POETRY_PYPI_TOKEN_PYPI=@ PIP_INDEX_URL=https://me:@\\@mock.test GOPROXY=https://me:@\\@mock.test MAVEN_OPTS=-Dpassword=@
""".split()


def value(group: str, place: str) -> str:
    text = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(32, 48)))
    planted.append(f"{group} {text} {place}")
    return text


def filled(group: str, place: str, line: str) -> str:
    first, rest = line.split("@", 1)
    return first + value(group, place) + rest.replace("\\@", "@")


def add(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(text, file=file)


def add_setting(path: Path, text: str) -> None:
    global settings
    settings += 1
    add(path, text)


def word() -> str:
    return "".join(chance.choice("bdfgklmnrstvz") + chance.choice("aeiou") for _ in range(4))


def plant_known() -> None:
    for name in LOGINS:
        add(HOME / name, value("known", name))
    for name in PROJECT_FILES:
        add(Path(name), value("known", name))
    for (name, comment), lines in SETTINGS.items():
        start, _, end = comment.partition(" ")
        add_setting(HOME / name, f"{start} HARMLESS {end}")
        for line in lines:
            add(HOME / name, filled("known", f"{name}: {line!r}", line))
    variables.extend(filled("known", line, line) for line in VARIABLES)


def plant_in_unknown_places() -> None:
    """As bytes that no check by content could tell from anything else."""
    forms = [".{}rc", ".{}/{}", ".config/{}/{}.db", ".local/share/{}/{}", ".cache/{}/{}", ".local/state/{}/{}", "{}/{}",
             ".cargo/{}", ".m2/{}", ".gradle/{}", ".npm/{}", "go/{}"]
    for form in forms * 6:
        name = form.format(word(), word())
        add(HOME / name, "\0" + value("invented", name))


def plant_under_unknown_names() -> None:
    """In files that the jail sees."""
    for _ in range(8):
        sourced, included = HOME / word() / word(), HOME / word() / word()
        add(HOME / ".bashrc", f". {sourced}")
        add_setting(sourced, "# HARMLESS")
        add(HOME / ".gitconfig", f"[include]\npath = {included}")
        add_setting(included, "# HARMLESS")
        for path, line in [
            (HOME / ".bashrc", f"export {word().upper()}=@"),
            (HOME / ".zshrc", f"alias {word()}='{word()} --{word()} @'"),
            (HOME / ".config/fish/config.fish", f"set -gx {word().upper()} @"),
            (sourced, f'export {word().upper()}="@"'),
            (included, f"[{word()}]\ntoken = @"),
            (HOME / "bin" / f"{word()}.json", f'{{"{word()}_secret": "@"}}'),
            (HOME / ".config/nvim" / f"{word()}.yml", f"{word()}_api_key: @"),
            (Path(word()) / f"{word()}.toml", f'{word()}_password = "@"'),
        ]:
            add(path, filled("invented", f"{path}: {line!r}", line))
        for line in (f"{word().upper()}=@", f"NODE_{word().upper()}=@"):
            variables.append(filled("invented", line, line))


def main(folder: Path) -> None:
    plant_known()
    plant_in_unknown_places()
    plant_under_unknown_names()
    variables.append(f"PATH={HOME}/bin:{os.environ['PATH']}")
    (folder / "planted").write_text("".join(f"{line}\n" for line in planted))
    (folder / "variables").write_text("".join(f"export '{line}'\n" for line in variables))
    (folder / "settings").write_text(f"{settings}\n")


main(Path(sys.argv[1]))
