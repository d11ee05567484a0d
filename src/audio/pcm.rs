//! The samples of ordinary WAV files. symphonia's decoder takes them one at a time, which costs more than their FFT.

use pulp::Arch;
use symphonia::core::codecs::audio::AudioCodecId;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_PCM_F32LE, CODEC_ID_PCM_S16LE, CODEC_ID_PCM_S24LE};

/// Replaces `samples` by those of a packet, unless its codec needs a decoder.
pub fn unpack(codec: AudioCodecId, packet: &[u8], samples: &mut Vec<f32>) -> bool {
    let level = |bytes| i32::from_le_bytes(bytes) as f32 / -(i32::MIN as f32);
    match codec {
        CODEC_ID_PCM_S16LE => convert(packet, samples, |bytes| f32::from(i16::from_le_bytes(bytes)) / 32_768.0),
        CODEC_ID_PCM_S24LE => convert(packet, samples, |[low, middle, high]| level([0, low, middle, high])),
        CODEC_ID_PCM_F32LE => convert(packet, samples, f32::from_le_bytes),
        _ => return false,
    }
    true
}

fn convert<const WIDTH: usize>(packet: &[u8], samples: &mut Vec<f32>, value: impl Fn([u8; WIDTH]) -> f32) {
    samples.resize(packet.len() / WIDTH, 0.0);
    Arch::new().dispatch(
        #[inline(always)]
        || samples.iter_mut().zip(packet.as_chunks().0).for_each(|(sample, &bytes)| *sample = value(bytes)),
    );
}
