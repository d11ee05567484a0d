//! A connection that drops, through a real sshd on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use portable_pty::CommandBuilder;
use rustix::process::Signal;

use crate::common::terminal::Workbench;
use crate::common::{Bench, PROGRAM, process, until};

struct Server {
    sshd: Child,
    port: u16,
    keys: tempfile::TempDir,
}

impl Server {
    fn start() -> Self {
        let keys = tempfile::tempdir().unwrap();
        let (key, port) =
            (keys.path().join("key"), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        assert!(
            Command::new("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(&key)
                .status()
                .unwrap()
                .success()
        );
        let key = key.display();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n\
             AuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
        );
        fs::write(keys.path().join("config"), config).unwrap();
        let sshd = Command::new("/usr/sbin/sshd").args(["-D", "-f"]).arg(keys.path().join("config")).spawn().unwrap();
        until("sshd listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { sshd, port, keys }
    }

    fn client(&self, remote: &str) -> CommandBuilder {
        let mut ssh = CommandBuilder::new("ssh");
        ssh.args([
            "-F",
            "none",
            "-t",
            "-p",
            &self.port.to_string(),
            "-i",
            self.keys.path().join("key").to_str().unwrap(),
        ]);
        ssh.args(["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "127.0.0.1", remote]);
        ssh.env("TERM", "xterm-256color");
        ssh
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.sshd.kill().and_then(|()| self.sshd.wait()).unwrap();
    }
}

#[test]
fn a_run_finishes_after_its_connection_drops_and_no_workbench_is_left() {
    let (bench, server) = (Bench::new(), Server::start());
    bench.write("experiments/na.toml", "extends = 'base.toml'\n[classifier]\nepochs = 2000\n");
    let quoted = |path: &Path| shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned();
    let remote = format!(
        "cd {} && echo $$ > pid && XDG_STATE_HOME=$PWD exec {}",
        quoted(bench.path()),
        quoted(Path::new(PROGRAM))
    );
    let mut workbench = Workbench::showing(server.client(&remote), "cyclegan-all");
    workbench.press("\r2").curve_beyond(0);

    // Frozen, the run cannot finish before the drop. A hang-up would still end it as it thaws.
    let (_, training) = bench.training(1);
    process::freeze(training);
    process::send(workbench.child.process_id().unwrap(), Signal::KILL);
    process::await_end(fs::read_to_string(bench.path().join("pid")).unwrap().trim().parse().unwrap());
    process::send(training, Signal::CONT);
    assert_eq!(bench.wait_for(|run| run["status"] != "running")["status"], "finished");
}
