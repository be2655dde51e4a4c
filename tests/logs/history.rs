//! Logs from a History Server on the loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::formats::zip;
use super::{diagnose, fixture, json, stderr, text};

/// Answers one request, and gives back its first line.
fn serve(status: &'static str, body: Vec<u8>) -> (String, thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let request: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(&body).unwrap();
        request[0].clone()
    });
    (address, server)
}

#[test]
fn a_page_of_an_application_is_diagnosed_without_naming_the_server() {
    let (address, server) = serve("200 OK", zip(&[("app-1", text("gc").as_bytes())]));
    let result = json(&[format!("http://ann:hunter2@{address}/history/app-1/jobs/")]);
    assert_eq!(server.join().unwrap(), "GET /api/v1/applications/app-1/logs HTTP/1.1");
    assert_eq!((&result["name"], &result["findings"][0]["cause"]), (&"app-1".into(), &"gc".into()));
    assert!(!["hunter2", "127.0.0.1"].iter().any(|secret| result.to_string().contains(secret)));
}

#[test]
fn a_refusal_or_a_login_page_is_explained() {
    for (status, body, words) in [
        ("404 Not Found", "", "does not know this application"),
        ("403 Forbidden", "", "refused the download"),
        ("200 OK", "<html>Sign in</html>", "not a Spark event log"),
    ] {
        let (address, _) = serve(status, body.into());
        let output = diagnose(&[format!("http://{address}/history/app-1")], "");
        assert_eq!((output.status.code(), stderr(&output).contains(words)), (Some(2), true), "{}", stderr(&output));
    }
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs Java, and SPARK_HOME set to Spark or to the pyspark package"]
fn sparks_own_history_server_gives_the_same_diagnosis_as_the_file() {
    let spark = PathBuf::from(env::var_os("SPARK_HOME").expect("SPARK_HOME"));
    let (folder, text) = (tempfile::tempdir().unwrap(), text("skewed-bytes"));
    let id = text.split("\"App ID\":\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    fs::copy(fixture("skewed-bytes"), folder.path().join(format!("{id}.zstd"))).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let options = format!(
        "-Dspark.history.fs.logDirectory={} -Dspark.history.ui.port={} -Dspark.port.maxRetries=0",
        folder.path().display(),
        address.port(),
    );
    let mut command = Command::new(spark.join("bin/spark-class"));
    command.arg("org.apache.spark.deploy.history.HistoryServer").env("SPARK_HISTORY_OPTS", options);
    let mut server = Server(command.env("SPARK_LOCAL_IP", "127.0.0.1").stderr(Stdio::null()).spawn().unwrap());

    let (url, start) = ([format!("http://{address}/history/{id}/stages/")], Instant::now());
    while TcpStream::connect(address).is_err() || !diagnose(&url, "").status.success() {
        assert!(server.0.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 180, "the server did not start");
        thread::sleep(Duration::from_millis(500));
    }
    assert_eq!(json(&url), json(&[folder.path().join(format!("{id}.zstd"))]));
    assert!(stderr(&diagnose(&[format!("http://{address}/history/app-0")], "")).contains("does not know"));
}
