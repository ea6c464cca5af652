use graph_agents::{File, Message, Model, ModelError, ModelErrorKind, testing::*};
use graph_assistant_example::{Assistant, Customer, Desk, Said, own_tools, reply, stand_in};
use graph_memory::Memory;
use graph_runtime::{prelude::*, store::MemoryStore};

async fn say(store: &MemoryStore, model: &ScriptedModel, text: &str, file: Option<File>) -> String {
    let model = Model::new(model.clone());
    let graph = Assistant.with(Desk::new(&model, own_tools(&model)));
    let (name, text) = ("Ann Smith".into(), text.into());
    let thread = graph.thread(store, "t").unwrap();
    let answer = reply(
        &thread,
        Customer { name },
        Memory::new(),
        Said { text, file },
    )
    .await;
    answer.unwrap_or_else(|error| format!("error: {error}"))
}

#[tokio::test]
async fn refunds_add_up_in_the_state_and_the_customer_stays_out_of_it() {
    let (store, model) = (MemoryStore::new(), stand_in());
    for text in ["Refund 7 400", "approve", "Refund 8 200"] {
        say(&store, &model, text, None).await;
    }
    let answer = say(&store, &model, "approve", None).await;
    assert!(answer.contains("at most £100"), "{answer}");

    let requests = model.requests();
    assert!(requests[0].prompt().contains("Ann Smith"));
    let mut sent = requests.iter().flat_map(|request| &request.messages);
    assert!(sent.all(|message| message.artifact().is_none()));
    let model = Model::new(model);
    let graph = Assistant.with(Desk::new(&model, own_tools(&model)));
    let thread = graph.thread(&store, "t").unwrap();
    let transcript = thread.transcript().await.unwrap().redact("payment");
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn a_long_conversation_is_summarised() {
    let (store, model) = (MemoryStore::new(), stand_in());
    for _ in 0..10 {
        say(&store, &model, &"Where is my order? ".repeat(200), None).await;
    }
    let last = model.requests().pop().unwrap();
    let is_summary = |it: &Message| it.text().contains("The customer has asked for help.");
    assert!(last.messages.iter().any(is_summary));
    assert!(last.messages.len() < 20);
}

#[tokio::test]
async fn a_file_that_was_refused_does_not_fail_the_next_turn() {
    let refusal = ModelError::new(ModelErrorKind::Setup, "this model cannot read PDFs");
    let model = ScriptedModel::new([Scripted::from(refusal), "Hello.".into()]);
    let (store, pdf) = (MemoryStore::new(), File::from_bytes(*b"%PDF-1.7").ok());
    let answer = say(&store, &model, "Read this.", pdf).await;
    assert!(answer.contains("cannot read PDFs"), "{answer}");
    assert_eq!(say(&store, &model, "Hi.", None).await, "Hello.");
    let sent = &model.requests()[1].messages;
    assert_eq!(sent.len(), 3);
    assert!(sent.iter().all(|message| message.files().is_empty()));
}
