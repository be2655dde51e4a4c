//! Downloads an application's log from a Spark History Server.

use std::io::Read;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::problem::Problem;

const API: &str = "/api/v1/applications/";

pub(super) fn is_url(source: &str) -> bool {
    source.starts_with("http://") || source.starts_with("https://")
}

/// The server, application and attempt behind any page of an application, or behind its REST address.
fn locate(url: &str) -> Option<(&str, &str, Option<u32>)> {
    let url = url.split(['?', '#']).next()?;
    let (server, rest) = url.rsplit_once(API).or_else(|| url.rsplit_once("/history/"))?;
    let mut steps = rest.split('/');
    Some((server, steps.next().filter(|id| !id.is_empty())?, steps.next().and_then(|step| step.parse().ok())))
}

pub(super) fn application_id(url: &str) -> Option<&str> {
    locate(url).map(|(_, application, _)| application)
}

fn download_url(url: &str) -> Option<String> {
    let (server, application, attempt) = locate(url)?;
    let attempt = attempt.map(|attempt| format!("/{attempt}")).unwrap_or_default();
    Some(format!("{server}{API}{application}{attempt}/logs"))
}

/// A zip of the log.
pub(super) fn download(url: &str) -> Result<impl Read + use<>, Problem> {
    let url = download_url(url).ok_or_else(|| {
        Problem::new("the URL names no application")
            .hint("copy it from the History Server, as in `http://HOST:18080/history/APPLICATION-ID`")
    })?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but its successor takes minutes to build")]
    let provider = rustls::crypto::ring::default_provider();
    // A History Server's certificate usually comes from a company's own authority, which the system knows.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let tls = tls.unversioned_rustls_crypto_provider(provider.into()).build();
    let request = ureq::get(url).config().tls_config(tls).timeout_connect(Some(Duration::from_secs(10)));
    match request.timeout_recv_response(Some(Duration::from_secs(120))).build().call() {
        Ok(response) => Ok(response.into_body().into_reader()),
        Err(ureq::Error::StatusCode(404)) => Err(Problem::new("the History Server does not know this application")),
        Err(ureq::Error::StatusCode(status @ (401 | 403))) => {
            Err(Problem::new(format!("the History Server refused the download with status {status}"))
                .hint("download the log in a browser, and give the zip file"))
        }
        Err(error) => Err(Problem::new(format!("the download from the History Server failed: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_page_of_an_application_leads_to_its_download() {
        for (page, download) in [
            ("/history/app-1", "/api/v1/applications/app-1/logs"),
            ("/history/app-1/stages/stage/?id=3", "/api/v1/applications/app-1/logs"),
            ("/spark/history/app-1/2/jobs/", "/spark/api/v1/applications/app-1/2/logs"),
            ("/api/v1/applications/app-1/logs", "/api/v1/applications/app-1/logs"),
        ] {
            assert_eq!(download_url(&format!("http://h{page}")), Some(format!("http://h{download}")));
        }
        assert_eq!(download_url("http://h:18080/"), None);
    }
}
