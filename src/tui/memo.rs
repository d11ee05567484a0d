//! The last answer to a question that is asked at every frame.

use std::cell::RefCell;
use std::rc::Rc;

pub struct Memo<Question, Answer>(RefCell<Option<(Question, Rc<Answer>)>>);

impl<Question: PartialEq, Answer> Memo<Question, Answer> {
    pub fn answer(&self, question: Question, work: impl FnOnce() -> Answer) -> Rc<Answer> {
        let mut last = self.0.borrow_mut();
        last.take_if(|(known, _)| *known != question);
        last.get_or_insert_with(|| (question, work().into())).1.clone()
    }
}

impl<Question, Answer> Default for Memo<Question, Answer> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}
