# The inner nodes of the urban sound taxonomy (Salamon, Jacoby and Bello 2014).
[
  human, nature, mechanical, music, voice, movement, elements, animals, plants, construction, ventilation,
  non-motor vehicle, signals, motor vehicle, non-amplified music, amplified music, bicycle, skateboard, marine, rail,
  road, air, live music, recorded music, boat, train, subway, car, motorcycle, bus, truck,
]
