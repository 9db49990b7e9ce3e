//! Why a call gave no answer, and whether another try could help.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// What would put it right in the provider's own settings.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    Login,
    Quota,
    Model,
    /// The CLI is older than the oldest version that works.
    Outdated,
    /// A server or network fault that is worth a retry.
    Passing,
    Timeout,
    Interrupted,
    Other,
}

/// For CLIs that give no status. The first kind that matches wins.
const PHRASES: [(FaultKind, &str); 4] = [
    (
        FaultKind::Quota,
        "quota|rate limit|rate_limit|usage limit|session limit|weekly limit|hour limit|opus limit|\
         sonnet limit|hit your|spend limit|spend cap|out of credits|out of usage|out of extra usage|\
         usage credits|credit balance|too many requests|resource_exhausted",
    ),
    (
        FaultKind::Login,
        "not logged in|unauthorized|unauthenticated|api key|api_key|authenticat|auth method|\
         /login|log in again|sign in again",
    ),
    (
        FaultKind::Model,
        "model: not found|model not found|model_not_found|modelnotfound|unknown model|\
         invalid model|model is not supported|does not exist or you do not have access|\
         is not found for api version|requested entity was not found",
    ),
    (
        FaultKind::Passing,
        "overloaded|high demand|at capacity|timed out|try again in a moment|internal server error|\
         service unavailable|bad gateway|connection error|connection reset|connection refused|\
         connection failed|unable to connect|cannot connect|stream disconnected|fetch failed|\
         error sending request|network error|econnreset|econnrefused|enotfound|etimedout",
    ),
];

impl FaultKind {
    pub(super) fn of(status: Option<u64>, message: &str) -> Self {
        let message = message.to_lowercase();
        let status = status.or_else(|| {
            let leads = ["status ", "status: ", "api error: ", "http "];
            leads.iter().find_map(|lead| message.split_once(lead)?.1.get(..3)?.parse().ok())
        });
        match status {
            Some(401) => Self::Login,
            Some(402 | 429) => Self::Quota,
            Some(404) => Self::Model,
            Some(408 | 500..=599) => Self::Passing,
            _ => PHRASES
                .iter()
                .find(|(_, phrases)| phrases.split('|').any(|phrase| message.contains(phrase)))
                .map_or(Self::Other, |(kind, _)| *kind),
        }
    }
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), fix: None }
    }

    pub(super) fn interrupted() -> Self {
        Self::new(FaultKind::Interrupted, "it was interrupted")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_used_up_allowance_is_a_quota_fault_in_each_clis_words() {
        for message in [
            "Your workspace is out of credits. Add credits to continue.",
            "You hit your spend cap set in your workspace.",
            "Opus limit reached, now using Sonnet",
            "5-hour limit reached · resets 2pm",
            "You're out of extra usage",
            "You've hit your monthly spend limit",
            "Your org is out of usage · contact your admin",
        ] {
            assert_eq!(FaultKind::of(None, message), FaultKind::Quota, "{message}");
        }
        assert_eq!(FaultKind::of(None, "Context limit reached"), FaultKind::Other);
    }
}
