"""Claude Code, Codex, and any other program."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import ClassVar, Literal

from agents.apis.chat import Chat
from agents.apis.messages import Messages
from agents.apis.protocol import Api
from agents.apis.responses import Responses
from agents.cli.agent import BASE_URL, DUMMY_KEY, MOUNT, CliAgent, Launch, content_digest
from agents.cli.runtime import Program, runtime_of
from agents.endpoint import Vendor
from agents.errors import SetupError
from agents.prompts import digest, read_text
from agents.protocols import Brief, Output, Stop, Workspace

_PROGRAM = f"{MOUNT}/program"
# The gateway enforces the time limit, so the programs' own timeouts are set too long to matter.
_A_DAY_MS = 86_400_000


@dataclass(frozen=True)
class _Package:
    """The maker's own package of a program."""

    name: str
    extra: str
    executable: str
    version_file: str
    instructions: str
    settings: str
    skills: str
    parse_settings: Callable[[str], object]


@dataclass(frozen=True, kw_only=True)
class _Packaged(CliAgent):
    package: ClassVar[_Package]

    instructions_file: Path | None = None
    """Becomes the user's own CLAUDE.md or AGENTS.md."""
    settings_file: Path | None = None
    """Becomes the user's own settings.json or config.toml."""
    reasoning_effort: str | None = None
    args: tuple[str, ...] = ()
    """Further arguments for the program."""

    def installed_version(self) -> str:
        if self.path:
            return content_digest(self._executable())
        found = re.search(r"\d+\.\d+\.[\w.-]+", self._packaged(self.package.version_file).read_text())
        return found[0] if found else content_digest(self._executable())

    def own_files(self) -> Mapping[str, str]:
        files = {}
        if self.instructions_file:
            files[self.package.instructions] = read_text(self.instructions_file, "instructions_file")
        if self.settings_file:
            files[self.package.settings] = read_text(self.settings_file, "settings_file")
            try:
                # Claude Code would ignore a malformed one without a word.
                self.package.parse_settings(files[self.package.settings])
            except ValueError as error:
                raise SetupError(f"settings_file: {self.settings_file} is malformed: {error}") from None
        return files

    def has_started(self, output: Output, steps: int) -> bool:
        return steps > 0

    def hand_over(self, brief: Brief, workspace: Workspace, home: str) -> Sequence[str]:
        if brief.skills_dir:
            copy = 'mkdir -p "$1" && cp -R "$0"/. "$1"'
            workspace.run(["sh", "-c", copy, brief.skills_dir, f"{home}/{self.package.skills}"], seconds=60)
        return self._task_arguments(brief)

    def _task_arguments(self, brief: Brief) -> Sequence[str]:
        raise NotImplementedError

    def _executable(self) -> Path:
        path = self.path.resolve() if self.path else self._packaged(self.package.executable)
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise SetupError(f"path: {path} is not an executable file")
        return path

    def _packaged(self, file: str) -> Path:
        try:
            path = Path(str(distribution(self.package.name).locate_file(file)))
        except PackageNotFoundError:
            path = None
        if not (path and path.is_file()):
            raise SetupError(
                f"{self.name} is not installed: install the harness with its extra "
                f"[{self.package.extra}], or set path"
            )
        return path


@dataclass(frozen=True, kw_only=True)
class ClaudeCode(_Packaged):
    name = "claude-code"
    vendor = Vendor.ANTHROPIC
    wire = Messages()
    package = _Package(
        name="claude-agent-sdk",
        extra="claude-code",
        executable="claude_agent_sdk/_bundled/claude",
        version_file="claude_agent_sdk/_cli_version.py",
        instructions=".claude/CLAUDE.md",
        settings=".claude/settings.json",
        skills=".claude/skills",
        parse_settings=json.loads,
    )

    model: str = "claude-sonnet-5-5"
    mode: Literal["tools", "edits"] = "tools"
    """With `edits` it has only the tools that read, search and edit files."""

    def program(self, empty: Path) -> Program:
        return Program((f"{_PROGRAM}/claude",), {f"{_PROGRAM}/claude": self._executable()})

    def launch(self, prompt: str, home: str) -> Launch:
        files = "Read,Edit,Write,Glob,Grep,NotebookEdit"
        arguments = ["--print", "--no-session-persistence", "--model", self.model]
        arguments += ["--permission-mode", "dontAsk", "--disallowedTools", "WebSearch,WebFetch"]
        if self.mode == "edits":
            arguments += ["--tools", files, "--allowedTools", files]
        else:
            arguments += ["--allowedTools", f"{files},Bash"]
        if self.reasoning_effort:
            arguments += ["--effort", self.reasoning_effort]
        env = {
            "ANTHROPIC_BASE_URL": BASE_URL,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "API_TIMEOUT_MS": str(_A_DAY_MS),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        env |= {f"ANTHROPIC_DEFAULT_{size}_MODEL": self.model for size in ("HAIKU", "SONNET", "OPUS")}
        return Launch([*arguments, *self.args], env)

    def _task_arguments(self, brief: Brief) -> Sequence[str]:
        servers = {
            each.name: {"type": each.transport}
            | ({"command": each.argv[0], "args": each.argv[1:]} if each.argv else {"url": each.url})
            for each in brief.mcp_servers
        }
        allowed = [*(f"mcp__{_identifier(name)}" for name in servers), *["Skill"] * bool(brief.skills_dir)]
        return [
            *(["--mcp-config", json.dumps({"mcpServers": servers})] if servers else []),
            *(["--allowedTools", ",".join(allowed)] if allowed else []),
        ]


@dataclass(frozen=True, kw_only=True)
class Codex(_Packaged):
    name = "codex"
    vendor = Vendor.OPENAI
    wire = Responses()
    package = _Package(
        name="openai-codex-cli-bin",
        extra="codex",
        executable="codex_cli_bin/bin/codex",
        version_file="codex_cli_bin/codex-package.json",
        instructions=".codex/AGENTS.md",
        settings=".codex/config.toml",
        skills=".agents/skills",
        parse_settings=tomllib.loads,
    )

    model: str = "gpt-6.2-sol"

    def program(self, empty: Path) -> Program:
        executable = self._executable()
        # It finds its other programs in the folder that it was shipped in.
        folder = executable.parent.parent
        if (folder / "codex-package.json").is_file():
            return Program((f"{_PROGRAM}/{executable.relative_to(folder)}",), {_PROGRAM: folder})
        return Program((f"{_PROGRAM}/codex",), {f"{_PROGRAM}/codex": executable})

    def launch(self, prompt: str, home: str) -> Launch:
        settings = {
            "model_provider": "gateway",
            "model_providers.gateway.name": "gateway",
            "model_providers.gateway.base_url": f"{BASE_URL}/v1",
            "model_providers.gateway.wire_api": "responses",
            "model_providers.gateway.env_key": "OPENAI_API_KEY",
            "model_providers.gateway.stream_idle_timeout_ms": _A_DAY_MS,
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            **({"model_reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {}),
        }
        arguments = ["exec", "--skip-git-repo-check", "--ephemeral", "--model", self.model]
        # Its own sandbox cannot start inside the task's.
        arguments += ["--dangerously-bypass-approvals-and-sandbox"]
        arguments += [f"--config={name}={json.dumps(value)}" for name, value in settings.items()]
        return Launch([*arguments, *self.args, "-"], {"OPENAI_API_KEY": DUMMY_KEY})

    def _task_arguments(self, brief: Brief) -> Sequence[str]:
        return [
            f"--config=mcp_servers.{_identifier(each.name)}.{name}={json.dumps(value, ensure_ascii=False)}"
            for each in brief.mcp_servers
            for name, value in (
                {"command": each.argv[0], "args": each.argv[1:]} if each.argv else {"url": each.url}
            ).items()
        ]


def _identifier(server: str) -> str:
    """An MCP server's name as the programs write it in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


@dataclass(frozen=True, kw_only=True)
class Command(CliAgent):
    """Any program. `path` is a file or folder to mount, or a virtual environment that has the program."""

    argv: tuple[str, ...] = ()
    """May hold {prompt}, {prompt_file}, {model}, {base_url}, {home} and {path}."""
    api: Literal["messages", "responses", "chat"] | None = None
    """The API that it calls. None is a program that calls no model."""
    model: str = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.argv:
            raise SetupError("argv must hold the program and its arguments")
        if (self.api is None) != (self.model == "none"):
            raise SetupError("set both api (messages, responses or chat) and model, or neither")

    @property
    def name(self) -> str:
        return Path(self.argv[0]).name

    @property
    def vendor(self) -> Vendor:
        return Vendor.ANTHROPIC if self.api == "messages" else Vendor.OPENAI

    @property
    def foreign(self) -> bool:
        return self.api is None or (self.api == "chat" and self.base_url is not None)

    @property
    def wire(self) -> Api:
        return Messages() if self.api == "messages" else Responses() if self.api == "responses" else Chat()

    def limit_reached(self, steps: int, cost_usd: float) -> Stop | None:
        return super().limit_reached(steps, cost_usd) if self.api else Stop.OUT_OF_STEPS

    def check(self, briefs: Sequence[Brief], *, budgeted: bool) -> None:
        super().check(briefs, budgeted=budgeted and self.api is not None)

    def installed_version(self) -> str:
        if script := self._script():
            installed = script.parent.parent.glob("lib/*/site-packages/*.dist-info")
            return digest(repr(sorted(folder.name for folder in installed)))
        return content_digest(self.path) if self.path else "unknown"

    def program(self, empty: Path) -> Program:
        if (script := self._script()) is None:
            return Program((), {_PROGRAM: self.path} if self.path else {})
        runtime = runtime_of(script.with_name("python"), with_packages=True)
        python = runtime.lend(_PROGRAM, empty)
        own = {f"{_PROGRAM}/packages": runtime.packages, f"{_PROGRAM}/scripts/{script.name}": script}
        return Program((*python.argv, f"{MOUNT}/scripts/launch.py", *own), {**python.mounts, **own})

    def launch(self, prompt: str, home: str) -> Launch:
        base_url = BASE_URL if self.vendor is Vendor.ANTHROPIC else f"{BASE_URL}/v1"
        values = {"prompt": prompt, "prompt_file": f"{home}/prompt.md", "home": home, "path": _PROGRAM}
        values |= {"model": self.model, "base_url": base_url}
        argv = [
            re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), part) for part in self.argv
        ]
        prefix = self.vendor.name
        env = {f"{prefix}_BASE_URL": base_url, f"{prefix}_API_BASE": base_url, f"{prefix}_API_KEY": DUMMY_KEY}
        return Launch(argv[1:] if self._script() else argv, env if self.api else {})

    def _script(self) -> Path | None:
        """The program, where `path` is a virtual environment."""
        if self.path is None or not (self.path / "pyvenv.cfg").is_file():
            return None
        script = self.path / "bin" / self.argv[0]
        if not script.is_file():
            raise SetupError(f"argv: the virtual environment {self.path} has no program {self.argv[0]}")
        return script
