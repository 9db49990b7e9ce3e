//! From a request to an approved plan, with scripted workers that misbehave.

mod schemas;

use git_okstra::domain::manifest::Call;
use git_okstra::domain::task::Task;
use git_okstra::git::Repo;
use git_okstra::store::Store;

use crate::sandbox::Sandbox;

impl Sandbox {
    /// Every call in the manifests of the task `greet`.
    pub fn recorded_calls(&self) -> Vec<Call> {
        self.greet().calls().cloned().collect()
    }

    fn greet(&self) -> Task {
        self.greet_store().load(&"greet".parse().unwrap()).unwrap()
    }

    fn greet_store(&self) -> Store {
        Store::new(Repo::open(&self.repo).unwrap().into())
    }
}
