# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  dog = dog bark = barking: short bursts, growling, loud, repetitive, harsh, panting | outdoors
  cat = meow: high-pitched, wavering pitch, purring, nasal | indoors
  rooster, hen, crow, bird = chirping birds: high-pitched, shrill, trilling, warbling, flapping wings, raspy | outdoors, a farm, a forest
  cow, sheep, pig, frog: low-pitched, nasal, guttural, grunting, wavering pitch | a farm
  insect, cricket: buzzing, high-pitched, continuous, pulsing | night-time outdoors
  rain, water drops, pouring water, toilet flush: pattering, dripping, splashing, gurgling, hissing, wet, continuous
  sea waves, wind: whooshing, swelling and fading, roaring, noisy, splashing | a beach, outdoors
  thunder = thunderstorm, explosion, fireworks, gunshot = gun shot: bang, boom, rumbling, sudden, a long decay, loud | echo
  fire = crackling fire: crackling, popping, hissing, irregular
  baby = crying baby: wailing, high-pitched, wavering pitch, gasping
  sneezing, coughing: sudden, a single short sound, breathy, harsh, short bursts
  breathing, snoring: breathy, slow, rhythmic, guttural
  laughing = laughter, children playing, speech: short bursts, overlapping sounds, shouting, chatter
  clapping, footsteps, door knock = door wood knock, keyboard typing, mouse click: percussive, tapping, rhythmic, click, thud, a sharp attack
  clock tick = clock: ticking, rhythmic, quiet, click, mechanical
  alarm = clock alarm, siren, car horn, bell: loud, tonal, ringing, beep, wailing, blaring, two alternating tones
  engine = engine idling, car, train, airplane, air conditioner, washing machine, vacuum cleaner: humming, rumbling, continuous, mechanical, low-pitched, whirring
  helicopter: rotor blades, throbbing, pulsing, whirring, mechanical, continuous | outdoors
  chainsaw, drilling, jackhammer, hand saw: buzzing, grinding, harsh, loud, a revving engine, a rapid series of hits | a building site
  glass breaking, can opening: shattering, tinkling, sudden, fizzing, metallic
  music = street music: melodic, rhythmic, a melody, harmonious, strumming
