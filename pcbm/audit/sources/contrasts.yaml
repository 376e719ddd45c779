# Model-written. Things that often mislead a classifier, each as two sides with the phrases that stand for them.
# A side named "" has no word of its own. No word of the wider vocabulary is used for people.

people:
  - a child: [a baby, a child, a toddler]
    an adult: [an adult, a young adult, a middle-aged person]
  - an older face: [an old face, a wrinkled face, an elderly person, a middle-aged person]
    a young face: [a young face, smooth skin, a young adult, a teenager]
  - a man: [a man]
    a woman: [a woman]
  - blond hair: [a person with blond hair]
    dark hair: [a person with black hair, a person with brown hair]
  - dark skin: [a person with dark skin]
    light skin: [a person with light skin, a person with pale skin]
  - glasses: [a face with glasses, a person wearing spectacles]
    "": [a face, a person]
  - a beard: [a face with a beard, a bearded person]
    "": [a clean-shaven face, a face]
  - a smile: [a smiling face, a laughing person]
    "": [a serious face, a neutral face]

scenes:
  - water: [the sea, a lake, a beach, a harbour]
    woodland: [a forest, a forest floor, a clearing, bamboo]
  - a room: [a living room, a bedroom, a kitchen, an office]
    the outdoors: [a street, a garden, a field, the sky]
  - night: [night, darkness]
    daylight: [daylight, sunshine]
  - a person: [a person, a man, a woman, a child]
    "": [a thing, an object, an animal]
