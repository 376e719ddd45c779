# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

loudness and pitch (look):
  other: [
    loud: a loud sound, quiet: a quiet sound, silence, high-pitched, low-pitched, rising pitch, falling pitch,
    wavering pitch, steady tone, deep bass, getting louder, fading away, faint: a faint sound, deafening, piercing,
    mid-pitched, two alternating tones, a pitch sweep, vibrato, tremolo, swelling and fading, monotone, passing by,
    approaching, receding
    ]

timing (look):
  other: [
    continuous: a continuous sound, intermittent: an intermittent sound, rhythmic, irregular: an irregular sound,
    repetitive, fast: a fast rhythm, slow: a slow rhythm, sudden: a sudden sound, a single short sound,
    a long sustained sound, pulsing, speeding up, slowing down, short bursts, long pauses, a sharp attack, a long decay,
    staccato, a rapid series of hits, an abrupt stop, overlapping sounds, call and response
    ]

timbre (look):
  other: [
    tonal, noisy, harsh: a harsh sound, soft: a soft sound, shrill, muffled, bright: a bright sound, dull: a dull sound,
    hollow: a hollow sound, metallic: a metallic sound, wooden: a wooden sound, breathy, raspy, nasal, melodic,
    percussive, mechanical, electronic, wet: a wet sound, tinny, boomy, resonant, glassy: a glassy sound,
    gritty: a gritty sound, hoarse, guttural, mellow, crisp: a crisp sound, dissonant, harmonious, robotic, eerie,
    soothing
    ]

kinds of sound (look):
  other: [
    bang, beep, boom, bubbling, buzzing, chime, clang, clatter, click, crackling, crash, creaking, crunching, dripping,
    drone: a droning sound, fluttering, grinding, gurgling, hissing, humming, jingling, knocking, popping, rattling,
    ringing, roaring, rumbling, rustling, scraping, scratching, screeching, shattering, sizzling, sloshing, snapping,
    splashing, squeaking, tapping, tearing, thud, ticking, wailing, whining, whirring, whooshing, clinking, clunk,
    clacking, crinkling, crumpling, crushing, cracking, fizzing, gushing, trickling, pattering, pounding, throbbing,
    thumping, slapping, slamming, smashing, squealing, squelching, swishing, sputtering, chugging, rolling, bouncing,
    sliding, rubbing, shaking, spraying, plop, ping, ding, twang, boing, zap, warbling, trilling, tinkling, vibrating,
    whipping, ratcheting, blaring, puffing
    ]

marks of the recording itself (setting):
  other: [
    nearby: a sound close to the microphone, distant: a distant sound, echo, reverberation = reverb, background noise,
    static: static noise, white noise, mains hum = electrical hum, wind on the microphone, handling noise, distortion,
    clipping: clipped audio, a low-quality recording, pink noise, electrical buzz, tape hiss, vinyl crackle,
    microphone feedback, a microphone bump, breath on the microphone, clothes rubbing the microphone, room tone,
    low-frequency rumble, a high-frequency whine, dropouts: audio dropouts, digital glitches, compression artefacts,
    telephone quality, radio interference, mobile phone interference, a studio recording, a phone recording,
    an old recording, a dry recording, sound through a wall, sound from a loudspeaker, a test tone, a censor beep,
    an edit click, a fade-in, a looped sample, sped-up audio, slowed-down audio, reversed audio, a sound effect,
    a voice-over, a jingle: an advertising jingle, canned laughter, digital silence
    ]

settings (setting):
  other: [
    indoors, outdoors, a small room, a large hall, a city street, the countryside, a forest, a farm, a beach, a kitchen,
    an office, a restaurant, a factory, a building site = construction site, a station: a railway station,
    inside a vehicle, underwater, a bathroom, a classroom, a playground, a park, a garden, a jungle, a marsh, a cave,
    a tunnel, a stairwell, a church, a stadium, a gym, a swimming pool, a market, a supermarket, a shopping centre,
    a pub, a party, an airport, a harbour, a motorway, a car park, a workshop, a hospital, a library, a fairground,
    a concert, a battlefield, night-time outdoors, an aircraft cabin
    ]
