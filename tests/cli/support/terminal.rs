//! Runs the binary on a pseudo-terminal, and types at it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{LocalFlags, tcgetattr};

use crate::support::sandbox::Sandbox;

pub const ENTER: &str = "\r";
pub const DOWN: &str = "\x1b[B";

pub struct Terminal {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    /// What came after the last text that was waited for.
    unread: Vec<u8>,
}

impl Sandbox {
    pub fn on_terminal(&self, arguments: &[&str]) -> Terminal {
        self.start_on_terminal(self.command(&self.repo, "git-okstra"), arguments)
    }

    /// As a shell starts it, so that `/dev/tty` leads to the terminal too.
    #[expect(unsafe_code, reason = "std cannot give a child its terminal")]
    pub fn on_own_terminal(&self, arguments: &[&str]) -> Terminal {
        let mut command = self.command(&self.repo, "git-okstra");
        // SAFETY: between fork and exec this makes two system calls and allocates nothing.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                nix::unistd::setsid()?;
                nix::errno::Errno::result(nix::libc::ioctl(0, nix::libc::TIOCSCTTY as _, 0))?;
                Ok(())
            });
        }
        self.start_on_terminal(command, arguments)
    }

    fn start_on_terminal(&self, mut command: Command, arguments: &[&str]) -> Terminal {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }, None)
            .unwrap();
        // Copies are closed on exec. A child with the master would never see its terminal go.
        let (master, slave) = (pty.master.try_clone().unwrap(), pty.slave.try_clone().unwrap());
        drop(pty);
        let side = || slave.try_clone().unwrap();
        let child = command
            .args(arguments)
            .env("TERM", "xterm")
            .stdin(side())
            .stdout(side())
            .stderr(side())
            .spawn()
            .unwrap();
        let keyboard = File::from(master);
        let (mut screen, (sender, output)) = (keyboard.try_clone().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                sender.send(chunk[..length].to_vec()).ok();
            }
        });
        Terminal { child, keyboard, output, unread: Vec::new() }
    }
}

impl Terminal {
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.shows_until(text);
        self
    }

    /// All that comes before `text`.
    #[track_caller]
    pub fn shows_until(&mut self, text: &str) -> String {
        loop {
            let seen =
                console::strip_ansi_codes(&String::from_utf8_lossy(&self.unread)).into_owned();
            if let Some((before, rest)) = seen.split_once(text) {
                self.unread = rest.as_bytes().to_vec();
                return before.to_owned();
            }
            let more = self.output.recv_timeout(Duration::from_secs(60));
            self.unread.extend(
                more.unwrap_or_else(|_| panic!("{text:?} never came; the screen has:\n{seen}")),
            );
        }
    }

    pub fn echoes(&self) -> bool {
        tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO)
    }

    pub fn types(&mut self, keys: &[&str]) -> &mut Self {
        self.keyboard.write_all(keys.concat().as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn exits(&mut self, code: i32) {
        assert_eq!(
            self.child.wait().unwrap().code(),
            Some(code),
            "{}",
            String::from_utf8_lossy(&self.unread)
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
