//! A server's process, which ends with all that it started.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::process::{ChildStdin, ChildStdout};

/// How long a server has to exit by itself, once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) type Pipes = AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>;

/// `rmcp`'s own kills a dropped child from a new task, which never runs if the program is ending.
pub(crate) struct Process(Box<dyn ChildWrapper>);

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        // Behind a shell or a launcher such as `npx`, the real server is a grandchild.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut process = Self(command.spawn()?);
        let pipes = process.0.stdout().take().zip(process.0.stdin().take());
        let (output, input) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let pipes = Pipes::new(output, input).with_max_line_length(crate::MAX_MESSAGE);
        Ok((process, pipes))
    }

    /// Ends a process whose input has been closed. Gives its status if it exited by itself.
    pub async fn end(mut self) -> Option<ExitStatus> {
        let status = tokio::time::timeout(GRACE, self.0.wait()).await;
        if status.is_err() && self.0.start_kill().is_ok() {
            _ = self.0.wait().await;
        }
        status.ok()?.ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This fails only if nothing is left to kill.
        _ = self.0.start_kill();
    }
}

/// The command by which the system's shell runs `line`.
pub(crate) fn shell(line: &str) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    // `cmd` does not undo the quoting that an ordinary argument gets.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(command.arg("/C"), line);
    #[cfg(not(windows))]
    command.args(["-c", line]);
    command
}
