# What the ten classes of ESC-10 sound like. Model-written from the class names, without listening to a clip.
# Every attribute is shared by at least two classes, so none is a class under another name.
baby_cry: [voice, human, pitched, high-pitched, repeated, indoors]
chainsaw: [engine, mechanical, pitched, continuous, harsh, outdoors]
clock_tick: [mechanical, clicks, short bursts, repeated, regular beat, indoors]
dog_bark: [voice, animal, short bursts, repeated, harsh]
fire_crackling: [nature, clicks, continuous, patter]
helicopter: [engine, mechanical, continuous, regular beat, rumble, broad noise, outdoors]
person_sneeze: [voice, human, short bursts, single event, indoors]
rain: [nature, water, continuous, patter, broad noise, outdoors]
rooster: [voice, animal, pitched, high-pitched, single event, outdoors]
sea_waves: [nature, water, continuous, rumble, broad noise, outdoors]
