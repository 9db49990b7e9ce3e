//! The clouds through which a CLI can reach a model. Their logins are hidden until one does.

use crate::sys::sandbox::Policy;

pub struct Cloud {
    variables: &'static str,
    /// From the user's home.
    folder: &'static str,
}

pub const AWS: Cloud = Cloud { variables: "AWS_*", folder: ".aws" };
pub const AZURE: Cloud = Cloud { variables: "AZURE_*", folder: ".azure" };
pub const GOOGLE: Cloud = Cloud { variables: "GOOGLE_* CLOUDSDK_*", folder: ".config/gcloud" };

impl Cloud {
    pub fn admit(&self, policy: &mut Policy) {
        policy.pass_matching(self.variables);
        std::env::home_dir().iter().for_each(|home| policy.allow_read(home.join(self.folder)));
    }
}
