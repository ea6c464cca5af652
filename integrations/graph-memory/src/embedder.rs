//! Turns text into vectors.

use graph_runtime::{BoxError, async_trait};

use crate::error::{MemoryError, Result};

/// This is pgvector's limit.
const MAX_DIMENSIONS: usize = 16_000;

/// A model that turns texts into vectors, which lie close together if the texts mean much the same.
///
/// ```
/// use graph_memory::{Embedder, Memory};
/// use graph_runtime::{Result, async_trait};
///
/// struct Vowels;
///
/// #[async_trait]
/// impl Embedder for Vowels {
///     fn model(&self) -> String {
///         "vowels-1".into()
///     }
///
///     async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
///         let count = |text: &str| "aeiou".chars().map(|c| text.matches(c).count() as f32).collect();
///         Ok(texts.iter().map(|text| count(text)).collect())
///     }
/// }
///
/// let memory = Memory::new().with_embedder(Vowels);
/// ```
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// The name that is stored with each vector. It must change whenever the model does.
    fn model(&self) -> String;

    /// One vector for each text, in order, and all of the same length.
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError>;

    /// The longest text that the model is given. A longer one is embedded in pieces, and gets their
    /// mean. The default, 500, fits a model of 512 tokens in any language.
    fn max_bytes(&self) -> usize {
        500
    }
}

#[cfg(feature = "provider")]
#[async_trait]
impl Embedder for graph_agents::Provider {
    fn model(&self) -> String {
        self.to_string()
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        Ok(Self::embed(self, texts).await?)
    }
}

/// An embedding whose length is 1 or 0, so that the product of two is their cosine.
#[derive(Clone, Debug)]
pub(crate) struct Vector {
    /// The model and the dimension. Only vectors of one space can be compared.
    pub space: String,
    pub numbers: Vec<f32>,
}

impl Vector {
    pub fn cosine(&self, other: impl Iterator<Item = f32>) -> f32 {
        self.numbers.iter().zip(other).map(|(a, b)| a * b).sum()
    }
}

/// A vector for each text. No text may be blank.
pub(crate) async fn embed(embedder: &dyn Embedder, texts: &[&str]) -> Result<Vec<Vector>> {
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    let size = embedder.max_bytes().max(char::MAX.len_utf8());
    let pieces: Vec<_> = texts.iter().map(|text| pieces(text, size)).collect();
    let all = pieces.concat();
    let vectors = embedder.embed(&all).await.map_err(MemoryError::Embedder)?;
    let dimensions = check(&vectors, all.len()).map_err(|why| MemoryError::Embedder(why.into()))?;

    let space = format!("{:?} {dimensions}", embedder.model());
    let mut vectors = vectors.into_iter();
    let mean = |pieces: Vec<&str>| {
        let mut sum = vec![0.0; dimensions];
        for (piece, vector) in pieces.into_iter().zip(&mut vectors) {
            let vector = unit(vector.into_iter().map(f64::from).collect());
            for (sum, number) in sum.iter_mut().zip(vector) {
                *sum += number * piece.len() as f64;
            }
        }
        Vector {
            space: space.clone(),
            numbers: unit(sum).map(|number| number as f32).collect(),
        }
    };
    Ok(pieces.into_iter().map(mean).collect())
}

/// Cuts at spaces where there are any.
fn pieces(text: &str, size: usize) -> Vec<&str> {
    let (mut rest, mut pieces) = (text.trim(), Vec::new());
    while rest.len() > size {
        let head = &rest[..rest.floor_char_boundary(size)];
        let (piece, tail) = rest.split_at(head.rfind(char::is_whitespace).unwrap_or(head.len()));
        pieces.push(piece);
        rest = tail.trim_start();
    }
    pieces.push(rest);
    pieces
}

/// The dimension that all the vectors have.
fn check(vectors: &[Vec<f32>], texts: usize) -> Result<usize, String> {
    let dimensions = vectors.first().map_or(0, Vec::len);
    if vectors.len() != texts {
        Err(format!(
            "it gave {} vectors for {texts} texts",
            vectors.len()
        ))
    } else if vectors.iter().any(|vector| vector.len() != dimensions) {
        Err("it gave vectors of different lengths".into())
    } else if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        Err(format!(
            "a vector must have 1 to {MAX_DIMENSIONS} numbers, not {dimensions}"
        ))
    } else if !vectors.iter().flatten().all(|number| number.is_finite()) {
        Err("it gave a number that is not finite".into())
    } else {
        Ok(dimensions)
    }
}

fn unit(vector: Vec<f64>) -> impl Iterator<Item = f64> {
    let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt();
    let length = length.max(f64::MIN_POSITIVE);
    vector.into_iter().map(move |x| x / length)
}
